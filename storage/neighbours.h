/*
 * The other hosts that share this user's home. Each keeps a store, a log and spools in
 * dirs_state(), under its tag, and only that host writes them.
 */
#pragma once

#include "base/clock.h"
#include "storage/store.h"

/* How far apart the clocks of two hosts and their file server are allowed to be. */
#define NEIGHBOURS_SKEW_US (3600 * US_PER_S)

struct neighbour {
    struct host_tag tag;
    int64_t size_bytes;
    int64_t written_us; /* when any of its files last was */
    bool has_store, has_spool;
};

struct neighbours {
    struct path directory;
    struct neighbour *all; /* the last written first */
    size_t count;
};

/* Call neighbours_deinit() whether or not it succeeds. */
int neighbours_list(struct neighbours *neighbours, struct error *error);
void neighbours_deinit(struct neighbours *neighbours);

struct path neighbours_store(const struct neighbours *neighbours, const struct host_tag *tag);

/* Calls `take` with each file in that host's spools, until it fails. */
int neighbours_walk_spool(const struct neighbours *neighbours, const struct host_tag *tag,
                          int (*take)(void *context, const char *path), void *context);

/*
 * Removes all of each host that has not written for the age limit. The same goes for one that has
 * not for a week, if those that wrote since then fill the size limit by themselves. `tell` hears of
 * each.
 */
void neighbours_prune(const struct neighbours *neighbours, struct store_limits limits,
                      void (*tell)(const struct neighbour *removed));
