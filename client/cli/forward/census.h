/*
 * Keeps a checkpoint's processes as the daemon has them. A process is a row that changes, so no
 * cursor covers it, and a store may have a great many. A look therefore asks only for the newest,
 * for those that have lived since the last look, and by name for any other that was left running.
 * A sweep asks for all, and finds those that are gone.
 */
#pragma once

#include "client/cli/forward/checkpoint.h"
#include "client/cli/source/remote.h"

enum census_mode {
    CENSUS_SWEEP = 1 << 0,

    /* The pass has chosen its last event, so a process that is found ended may have later ones. */
    CENSUS_LATE = 1 << 1,
};

/* It is one transaction. */
int census_take(struct checkpoint *checkpoint, struct remote *remote, unsigned mode,
                struct error *error);
