/*
 * A forwarder's durable state: its place in the store, and for each process what the daemon last
 * said of it and what the far end has been told. It is a SQLite file, which checkpoint.sql
 * specifies and which one forwarder holds at a time. A failure sticks until checkpoint_end().
 */
#pragma once

#include "base/dirs.h"
#include "base/hash.h"
#include "client/cli/forward/lineage.h"
#include "storage/db.h"

/* Each is stored under its name. */
#define PLACE_NUMBERS(X)                                                             \
    X(store)     /* the id of the store; 0 before the first pass */                  \
    X(all_users) /* the daemon shows it everyone's events */                         \
    X(cursor)    /* every event up to this id has been dealt with */                 \
    X(passed)    /* how many those are, with those that retention took first */      \
    X(total)     /* how many the store had ever held, when it was last asked */      \
    X(mark_id)   /* the last event that was read, and a digest of who it was */      \
    X(mark)                                                                          \
    X(replay_id) /* up to here, the far end may have an event already */             \
    X(missing)   /* the events of all gaps */                                        \
    X(rejected)  /* the events that the far end refused for good */                  \
    X(gap_size)  /* of a gap that is still to be sent, with its producer and time */ \
    X(gap_producer)                                                                  \
    X(gap_us)                                                                        \
    X(looked_us)    /* when it last asked which processes had changed */             \
    X(swept_us)     /* and for all of them */                                        \
    X(caught_up_us) /* the far end has all that was stored by then */

struct place {
#define X(name) int64_t name;
    PLACE_NUMBERS(X)
#undef X
};

struct checkpoint {
    struct db db;
    struct path path;
    struct place place;
};

/* -EBUSY if another forwarder has it. One that is damaged, or of another format, starts anew. */
int checkpoint_open(struct checkpoint *checkpoint, const char *path, struct error *error);
void checkpoint_close(struct checkpoint *checkpoint);

void checkpoint_begin(struct checkpoint *checkpoint);
void checkpoint_save_place(struct checkpoint *checkpoint, const struct place *place);

/* Commits, unless `r` or anything since checkpoint_begin() is a failure. Returns the first. */
int checkpoint_end(struct checkpoint *checkpoint, int r, struct error *error);

struct process_key {
    int64_t uid, producer;
};

static inline struct process_key process_key_of(const struct event_view *event)
{
    return (struct process_key){event_number(event, FIELD_UID),
                                event_number(event, FIELD_PRODUCER)};
}

/* What changes whenever a process's row is worth sending again. Never 0. */
int64_t process_digest(const struct event_view *process);

/* A row of the table, without its text. */
struct known_process {
    UT_hash_handle hh; /* for the caller */
    struct process_key key;
    int64_t id, digest, state, evicted, listed, held, gone, blamed;
    int64_t next_seq, forwarded, skipped, sent_digest, sent_missing;
    struct lineage lineage;
};

/* How many of its events will never reach the far end, as far as is known. */
int64_t process_missing(const struct known_process *process);

bool checkpoint_find(struct checkpoint *checkpoint, struct process_key key,
                     struct known_process *known);

/* The first after the id `after` that is running, or of which the far end has an old row. */
bool checkpoint_next_open(struct checkpoint *checkpoint, int64_t after,
                          struct known_process *known);

/* Adds or replaces what the daemon says of a process. Returns its id. */
int64_t checkpoint_describe(struct checkpoint *checkpoint, const struct event_view *process,
                            bool listed, bool held);

/* Its row, which borrows from the result, for the caller to json_decref(). NULL is a failure. */
struct json_t *checkpoint_recall(struct checkpoint *checkpoint, int64_t id,
                                 struct event_view *process);

/* Notes what the far end now has. */
void checkpoint_save_sent(struct checkpoint *checkpoint, const struct known_process *known);

/* Finds whose events a gap held. What no process accounts for puts in doubt those that may have. */
void checkpoint_explain_gap(struct checkpoint *checkpoint, int64_t size);
