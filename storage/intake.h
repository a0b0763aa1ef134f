/*
 * Adds processes and events from elsewhere to a store that no daemon holds, in one transaction. An
 * event is known by its uid, producer and seq, and is added once; a gap in seq is no loss. Its
 * memory is bounded, whatever it is given. After a failure, only intake_end() may be called.
 */
#pragma once

#include "storage/members.h"

enum intake_mode {
    INTAKE_ADD,        /* in the order given */
    INTAKE_INTERLEAVE, /* in the order of time, whichever source they came from */
    INTAKE_MIRROR,     /* from one store into an empty one: there are no repeats, and ids stay */
};

struct intake {
    struct writer writer;
    struct members members;
    enum intake_mode mode;
    int64_t first_id;
    int64_t added, repeats;
    int64_t strangers; /* processes that came by an event and not by their own row */
};

int intake_begin(struct intake *intake, struct store *store, enum intake_mode mode,
                 struct error *error);

/* Commits unless `r` is a failure, and then returns it. After any intake_begin(). */
int intake_end(struct intake *intake, int r, struct error *error);

/* A row of storage/roster.h. */
int intake_process(struct intake *intake, const struct event_view *process, struct error *error);

/* It has a kind, a time and a uid. A missing producer or seq is made from its other fields. */
int intake_event(struct intake *intake, const struct event_view *event, struct error *error);

/* Equal events that have no seq are twins within one input, and repeats across inputs. */
void intake_start_input(struct intake *intake);

/* Writes out what is in memory. The two below see only what has been. */
int intake_flush(struct intake *intake, struct error *error);

/* Whether the store has this process, and knows it from its events alone. */
bool intake_has_inferred(struct intake *intake, const struct event_view *process);

/* Removes the runs of which no process has an event. */
void intake_drop_idle_runs(struct intake *intake);
