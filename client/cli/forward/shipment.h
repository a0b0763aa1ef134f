/*
 * One batch: what has been handed to the destination, and what the checkpoint is to say once the
 * far end has it. Nothing reaches the checkpoint sooner, so a crash only repeats a batch.
 */
#pragma once

#include "client/cli/forward/checkpoint.h"
#include "client/cli/forward/destination.h"

struct shipment {
    struct checkpoint *checkpoint;
    struct destination *destination;

    struct known_process *processes, *latest;
    int64_t rows;                          /* given to the destination */
    int64_t cursor, passed, mark_id, mark; /* as in struct place */
    int64_t events, last_event_id, rejected;
    bool has_gap;

    /* After a batch was too large. */
    int64_t max_rows;   /* 0 for no limit but the destination's */
    int64_t refused_id; /* an event that is too large by itself */
};

/* Empties it, and goes back to the checkpoint's place. The destination must be empty too. */
void shipment_start(struct shipment *shipment);
void shipment_deinit(struct shipment *shipment);

bool shipment_is_full(const struct shipment *shipment);

/* Whether a census has found the event's process. */
bool shipment_knows(struct shipment *shipment, const struct event_view *event);

/* With its process, if the far end does not have that as running. */
void shipment_add_event(struct shipment *shipment, const struct event_view *event);

/*
 * A process's row, if the far end's is out of date, or with `refresh` if it is running. Every event
 * that the pass covers must have been added.
 */
void shipment_add_process(struct shipment *shipment, const struct known_process *known,
                          bool refresh);

/* The checkpoint's gap, as the `loss` event of a process of its own. */
void shipment_add_gap(struct shipment *shipment);

/* The destination found it too large. It is then empty. False if it could not be any smaller. */
bool shipment_shrink(struct shipment *shipment);

/* The far end has it all. It is then empty. */
int shipment_commit(struct shipment *shipment, struct error *error);

/* Tells one event from any other that might have had its id. */
int64_t shipment_mark_of(const struct event_view *event);
