/* What a watch knew at its last look, as a row for each job. docs/top.md gives the keys. */
#pragma once

#include "client/cli/top/watch.h"

enum {
    SNAPSHOT_TREND_STEPS = 20,
};

/* A new array: the jobs that are compiling, then the others that run, then those that ended. */
json_t *snapshot_make(const struct watch *watch);
