/* Writes a file that the user named, whole or not at all. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Write errors are left for ferror(). */
typedef void file_filler(FILE *out, void *context);

/* "-" is stdout. That, a pipe or a device is written as it is, since it cannot be replaced. */
int whole_file_write(const char *path, file_filler *fill, void *context, struct error *error);
