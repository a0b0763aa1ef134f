/*
 * A store: one SQLite file in the format of schema.sql, on one connection. The daemon reads and
 * writes on that same connection, and no transaction outlasts a call into storage/.
 */
#pragma once

#include <sys/param.h>

#include "proto/event.h"
#include "proto/frame.h"
#include "storage/afar.h"
#include "storage/checkpoints.h"
#include "storage/db.h"
#include "storage/files.h"

enum {
    STORE_FORMAT = 1,
    STORE_MIN_BYTES = 1 << 20,
    STORE_DEFAULT_BYTES = 1 << 30,
    STORE_PAGE_BYTES = 4096,
};

/* 0 is no limit. */
struct store_limits {
    int64_t max_size_bytes, max_age_us;
    bool fsync; /* at each commit, so that there is none for a power cut to take */
};

/* Who is asking. */
struct viewer {
    int64_t uid; /* -1 for one who owns nothing */
    bool sees_all;
};

struct store {
    struct db db;
    uint64_t id;
    struct path path;
    struct path set_aside; /* where it last moved a damaged file; empty if it has not */
    struct store_limits limits;
    struct checkpoints checkpoints;
    gid_t group;
    struct afar *afar; /* if it is another host's */
    bool abandoned;    /* its writer is gone, so what it has as running is incomplete */
    int lock_fd;
    int scratch_fd; /* of a scratch store: the whole of it, whenever no transaction is open */
    struct {
        bool file, lock, log;
    } added; /* by store_open_offline(), and so to be taken away again */

    /* Made from the table of fields. Both have a table's own columns first, then its fields. */
    char *select_sql[HOME_EVENT], *insert_sql[HOME_EVENT];
};

/* For the one writer. Creates the store, or sets a damaged one aside; refuses all other files. */
int store_open(struct store *store, const char *path, struct store_limits limits, gid_t group,
               struct error *error);

int store_open_readonly(struct store *store, const char *path, struct error *error);

/* Through storage/afar.h. -ENODATA if it is not made yet, -EMEDIUMTYPE if it is not xlact's. */
int store_open_afar(struct store *store, const char *path, struct error *error);

/*
 * For a writer that is not a daemon. It creates the store, refuses a damaged one, and leaves one
 * that was a single file as that. A store that it created is removed on closing, unless it is kept.
 */
int store_open_offline(struct store *store, const char *path, struct error *error);

static inline void store_keep(struct store *store)
{
    store->added.file = false;
}

/* A private store that goes when it is closed: empty, or `head` and then the rest of `in`. */
int store_open_scratch(struct store *store, struct error *error);
int store_open_stream(struct store *store, struct bytes head, int in, struct error *error);

/* For the one writer. They hold even if it fails, from when the store is next opened. */
int store_set_limits(struct store *store, struct store_limits limits, struct error *error);

/* What its pages hold, the free ones aside. A failure sticks to the db. */
int64_t store_used_bytes(struct store *store);

/* After any open, whether or not that succeeded. */
void store_close(struct store *store);

/* Starts an empty store in the place of one that has moved, or of a damaged one, which is set
 * aside. */
int store_replace(struct store *store, struct error *error);

/* db_end(), with the store's name in the message. */
int store_end(struct store *store, const char *doing, struct error *error);

/*
 * Takes from the disk, ahead of a transaction, what the file will need when the log is copied into
 * it, and some to spare. So a store that has filled its disk can still empty its log, and then has
 * room to remove events. A failure sticks to the db.
 */
void store_claim_space(struct store *store, int64_t growth_bytes);

/* Gives back what was claimed and not used. Only with an empty log; it begins a transaction. */
void store_release_space(struct store *store);

/* Whether its file has been deleted or renamed. */
bool store_has_moved(struct store *store);

/* The last id that was given to an event, stored or evicted. Inside a transaction. */
int64_t store_last_id(struct store *store);

/* The share of a size limit that is kept for the write-ahead log and the batch being added. */
static inline int64_t store_reserve_bytes(int64_t max_size_bytes)
{
    return MIN(MAX(max_size_bytes / 3, 640 << 10), 48 << 20);
}

static inline int64_t store_usable_bytes(int64_t max_size_bytes)
{
    return max_size_bytes - store_reserve_bytes(max_size_bytes);
}
