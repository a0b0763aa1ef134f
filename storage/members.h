/*
 * The processes that an intake has met. What two sources say of one process is joined so that their
 * order does not matter. Only so many are in memory; the store has the rest.
 */
#pragma once

#include "storage/writer.h"

/* The run of events that name none. It gives way to any other. */
#define MEMBERS_DEFAULT_RUN "imported"

struct life {
    bool inferred; /* from its events alone */
    enum process_state state;
    int64_t started_us, ended_us, exit_status_plus_one, evicted, dropped;
};

struct member {
    UT_hash_handle hh;
    struct source source;
    struct life life;
    bool is_new;     /* the store did not have it */
    bool is_indexed; /* for the intake: its stored events are in the ledger */
};

/* Starts zeroed but for the writer. */
struct members {
    struct writer *writer;
    struct member *table, *latest;
};

/*
 * Finds or adds the process of an event, and adds what the event says of it. The member holds until
 * the next call. -EEXIST if the event gives it another run, host, rank or pid.
 */
int members_get(struct members *members, const struct event_view *event, struct member **member,
                struct error *error);

/* Takes in a row of storage/roster.h, or the time of an event. */
void members_take_life(struct members *members, struct member *member,
                       const struct event_view *row);
void members_take_time(struct member *member, const struct event_view *event);

/* Commits the writer's batch, and writes the members out. They are forgotten even if that fails. */
int members_flush(struct members *members, struct error *error);
