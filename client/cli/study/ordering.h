/*
 * One order for events, whichever way their processes were interleaved: by time, then by producer,
 * with each process's own events as they came. A store gives them as they arrived and a fleet in
 * any way, and whatever keeps a first, a last or a bounded few must not show the difference.
 */
#pragma once

#include "client/cli/common/pile.h"
#include "client/cli/common/table.h"
#include "client/cli/reading.h"

/* No answer reads these, so they are not kept, and a source need not send them. */
#define UNSTUDIED_FIELDS                                                                        \
    (FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_SEQ) | FIELD_BIT(FIELD_CUMULATIVE_COMPILE_TIME_US) | \
     FIELD_BIT(FIELD_PHASES) | FIELD_BIT(FIELD_CLUSTERS) |                                      \
     FIELD_BIT(FIELD_UNCLUSTERED_OP_HISTOGRAM) | FIELD_BIT(FIELD_EXCLUSIONS) |                  \
     FIELD_BIT(FIELD_MODULE) | FIELD_BIT(FIELD_DUMP) | FIELD_BIT(FIELD_REGISTRY))

/* Starts zeroed. It holds about 90 bytes for an event, and the text that events share once. */
struct ordering {
    struct ordered_event *events;
    size_t length, capacity;
    struct ordered_process *processes;
    struct shared_part *parts;
    struct pile numbers;
};

/* An event_taker, whose context is the ordering. */
void ordering_add(void *context, const struct event_view *event);

/* Empties it into `take`. */
void ordering_finish(struct ordering *ordering, event_taker *take, void *context);

/* reading_fold_processes(), in the order of their starts. */
int ordering_fold_processes(struct reading *reading, const struct selection *selection,
                            event_taker *take, void *context, struct error *error);
