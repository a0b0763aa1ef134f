/*
 * The study as one HTML file. The command only puts data into a template; the scripts beside this
 * file draw it, and never take any of it for markup.
 */
#pragma once

#include "client/cli/reading.h"

/* Of the reading's selection. "-" is stdout. */
int page_write(struct reading *reading, const char *path, struct error *error);
