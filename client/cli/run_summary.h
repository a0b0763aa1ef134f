/* The line that `xlact run` ends with. */
#pragma once

#include "client/cli/remote.h"

/* Covers the run's events from `started_us` on. Leaves the line in `words`, or else the failure. */
int run_summary(struct remote *remote, const char *run, int64_t started_us, int64_t elapsed_us,
                struct error *words);
