/*
 * What a personal daemon does because other hosts may share its home, and read its store without
 * it. It may be killed at any moment, with the batch job that it belongs to.
 */
#pragma once

#include "daemon/keeper.h"

/* Starts zeroed. */
struct home {
    int64_t beat_ns, prune_ns;
    uint64_t settled_changes;
};

/* Shows that it is alive, while it has jobs. Returns when it next has to. */
int64_t home_beat(struct home *home, struct keeper *keeper, int64_t now_ns);

/* With nothing else to do: leaves the store quick to read, and limits what other hosts have left.
 */
void home_rest(struct home *home, struct keeper *keeper, int64_t now_ns);
