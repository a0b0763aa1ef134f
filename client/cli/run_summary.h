/* The line that `xlact run` ends with. */
#pragma once

#include "client/cli/job.h"

/* Leaves in `error` the summary of a job that has ended, or why there is none. 1 means that
 * something was, or may have been, lost. */
int run_summary(const struct job *job, struct error *error);
