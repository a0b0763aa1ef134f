/*
 * What the writer has taken and not yet committed, and the SQL that stores it. Nothing here changes
 * until a commit has succeeded, so a batch that failed can be written again just as it was.
 */
#pragma once

#include "base/hash.h"
#include "storage/store.h"

/* The columns of the event table, but the id. */
enum {
    ROW_SUBJECT_BACK,
    ROW_SCOPE_BACK,
    ROW_SEQ_DELTA,
    ROW_TIME_DELTA,
    ROW_MEASURES,
    ROW_COLUMNS = ROW_MEASURES + MEASURES_PER_EVENT,
};

struct event_row {
    int64_t columns[ROW_COLUMNS];
};

/* A subject or a scope of the open block. */
struct interned {
    UT_hash_handle hh;
    struct interned *next_touched;
    bool touched, stored;
    enum field_home home;
    int64_t id, first_seq, first_us;
    struct tally added;
    uint8_t key[]; /* the process's id, then a fragment */
};

/* One process, for as long as a connection holds it or the batch names it. */
struct source {
    UT_hash_handle hh;
    struct source_key {
        int64_t uid, producer;
    } key;
    struct source *next_touched;
    bool touched;
    bool described; /* the store has its row as it is, but for next_seq */
    unsigned holders;

    int64_t id, started_us, last_time_us;
    int64_t ended_us, exit_status_plus_one; /* 0 if not known */
    enum process_state state;
    uint64_t next_seq, committed_seq;
    uint8_t *fragment;
    struct part {
        int64_t last_id, events, dropped, bytes, min_us, max_us;
    } added;
};

#define NO_PART ((struct part){.min_us = INT64_MAX, .max_us = INT64_MIN})

struct batch {
    int64_t block, first_id;
    int64_t bytes; /* about what it adds */
    struct event_row *rows;
    size_t n_rows, rows_capacity;
    /* In the order of their first use, since SQLite fills its pages only when it appends. */
    struct interned *interned, *last_interned;
    struct source *sources;
    bool after_restart; /* what the store calls running was the last daemon's */
};

/* One transaction. */
int batch_store(const struct batch *batch, struct store *store, struct error *error);
