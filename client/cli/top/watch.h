/*
 * Keeps up with the jobs that are running or have just ended. A job is a run.
 *
 * Each look asks which processes there are, and then for the events after a cursor. In that order,
 * a process that has ended has all its events in. A job that has a process older than the look
 * before, as every job has at the first, is read from its beginning, and nothing else in the store
 * is. That also mends whatever a restart of the daemon made a look miss.
 */
#pragma once

#include "base/hash.h"
#include "client/cli/reading.h"
#include "client/cli/top/logbook.h"

/* A process of a job. */
struct member {
    UT_hash_handle hh;
    int64_t key;
    uint64_t listed; /* the last look that found it; 0 while only its events tell of it */
    bool running;
    int64_t until_us;
    json_t *pending; /* as study/pending.h keeps it */
    size_t uncounted_starts;
};

struct watched_job {
    UT_hash_handle hh;
    uint64_t key;
    json_t *facts; /* its row of study/run_facts.h; NULL while only its events tell of it */
    struct member *members;
    struct logbook *logbook;
    int64_t started_us, last_compiled_us;
    bool announces; /* it has told of a compilation's start */
    bool outdated;  /* it has yet to be read from its beginning */
    bool rereading;
};

/* One stream of events, and what it is for. */
struct feed {
    struct selection selection;
    Wire__Cursor cursor;
    bool has_cursor;
    bool for_logbook, for_pending;
};

/* It points into itself, and stays where it is. */
struct watch {
    struct reading *reading;
    int64_t window_us, linger_us;
    struct watched_job *jobs;
    size_t n_members;
    struct error notice; /* what a person should know of the last look; may be empty */
    uint64_t looks;
    int64_t began_us, ended_us; /* the last look that succeeded */

    /* Filters that could part a start from its end apply to the first alone. */
    struct feed feeds[2];
    size_t n_feeds;
};

/* Fails for filters that make no sense of the present. */
int watch_init(struct watch *watch, struct reading *reading, int64_t window_us, int64_t linger_us,
               struct error *error);
void watch_deinit(struct watch *watch);

/* After a failure it has what it had, and can look again. */
int watch_look(struct watch *watch, struct error *error);
