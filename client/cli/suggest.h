/* The completions that only xlact knows: fields and their values, runs and functions. */
#pragma once

#include "base/completion.h"

/* Asks only a daemon that is running, or the line's --db, and ends the process after a second. */
void suggest_values(struct completion *completion);
