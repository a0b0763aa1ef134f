/*
 * Looks after the store: commits, keeps it within its limits, and nurses it through a full disk or
 * a damaged file. While there is a problem it takes no events, which wait in their jobs' buffers.
 */
#pragma once

#include "daemon/log.h"
#include "storage/writer.h"

struct keeper {
    struct store store;
    struct writer writer;
    struct error problem; /* empty while all is well */
    uint64_t changes;     /* grows with each commit, and when a problem comes or goes */

    struct log_limit log;
    int64_t retry_ns;
    bool may_be_too_large;
    int64_t used_bytes; /* after the last trim */
    int64_t expire_ns, expire_from_block;
};

/* Call keeper_close() whether or not it succeeds. */
int keeper_open(struct keeper *keeper, const char *path, struct store_limits limits, gid_t group,
                struct error *error);
void keeper_close(struct keeper *keeper);

/*
 * With a size of 0 the limit is the default, or as much as the store holds if that is more: history
 * is not cut down to a size that nobody named.
 */
void keeper_set_limits(struct keeper *keeper, struct store_limits limits);

static inline bool keeper_is_well(const struct keeper *keeper)
{
    return !*keeper->problem.text;
}

static inline bool keeper_takes_events(const struct keeper *keeper)
{
    return keeper_is_well(keeper) && !writer_is_full(&keeper->writer);
}

/* Returns whether all is now committed. After a failure it tries again only when that is due. */
bool keeper_commit(struct keeper *keeper);

/* Commits, then does the retention that is due. */
void keeper_trim(struct keeper *keeper);

/* Gives back the memory that only speeds up a busy daemon. */
void keeper_rest(struct keeper *keeper);

/* When keeper_trim() next has something to do that no event brings about, or INT64_MAX. */
int64_t keeper_due_ns(const struct keeper *keeper);
