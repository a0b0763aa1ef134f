/*
 * What a personal daemon does because other hosts may share its home, and read its store without
 * it. It may be killed at any moment, with the batch job that it belongs to.
 */
#pragma once

#include "daemon/keeper.h"

/* Starts zeroed. */
struct home {
    struct store_limits limits; /* on what other hosts left */
    int64_t beat_ns, prune_ns;
    uint64_t settled_changes;
};

/*
 * With a size of 0, the other hosts get the default, or the size that was last named on any host if
 * that is more: history is not cut down to a size that nobody named.
 */
void home_set_limits(struct home *home, struct store_limits limits);

/* Shows that it is alive, while it has jobs. Returns when it next has to. */
int64_t home_beat(struct home *home, struct keeper *keeper, int64_t now_ns);

/* With nothing else to do: leaves the store quick to read. */
void home_rest(struct home *home, struct keeper *keeper);

/* Limits what other hosts have left, if that is due. Returns when it next is. */
int64_t home_prune(struct home *home, int64_t now_ns);
