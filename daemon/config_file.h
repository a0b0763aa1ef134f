/* The syntax of xlactd.conf: lines of `name = value`, as people type them and editors save them. */
#pragma once

#include "base/error.h"
#include "proto/frame.h"

typedef int line_taker(void *context, unsigned line, const char *name, const char *value,
                       struct error *error);

/* Stops at the first mistake, its own or one that `take` finds, and puts "PATH:LINE: " before it.
 */
int config_file_parse(const char *path, struct bytes text, line_taker *take, void *context,
                      struct error *error);
