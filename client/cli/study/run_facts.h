/*
 * What ran, for how long, how it ended, and how much of the time it was compiling. A run lasts as
 * long as its `xlact run`; without one, as long as any of its processes or compilations.
 */
#pragma once

#include "base/units.h"
#include "client/cli/common/table.h"
#include "client/cli/source/selection.h"
#include "client/cli/study/spans.h"

/* Starts zeroed. */
struct run_facts {
    struct known_run *table;
    struct known_run *latest; /* of the last event's process */
    struct known_host *latest_host;
    int64_t latest_process;
};

/* The same for all events and processes of one run. */
uint64_t run_facts_key(const struct event_view *event);

/* An event_taker for reading_fold_processes(), whose context is the facts. */
void run_facts_add_process(void *context, const struct event_view *process);

/* The row of the event's run, as far as its processes tell; NULL if none of them was added. */
json_t *run_facts_find(struct run_facts *facts, const struct event_view *event);

/* When the event's run began on the event's host, and so by that host's clock. */
int64_t run_facts_origin(struct run_facts *facts, const struct event_view *event);

/* A new array of those rows, the newest first. */
json_t *run_facts_list(const struct run_facts *facts);

/* All that it reads of an event. */
#define RUN_FACTS_FIELDS                                                                        \
    (field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPILE_TIME_US) | \
     FIELD_BIT(FIELD_EAGER) | FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_DEFINITION) |             \
     FIELD_BIT(FIELD_SIGNATURE) | FIELD_BIT(FIELD_ANNOTATION))

void run_facts_add_compilation(struct run_facts *facts, const struct event_view *compilation);

/* Completes the rows, within the query's times, and lets go of them. */
void run_facts_finish(struct run_facts *facts, const Wire__Query *query);

/* A new row for all of these, with how many `runs` they are. The first speaks for them. */
json_t *run_facts_sum(const json_t *runs);

/* "Jan 02 14:00:05", in local time. */
struct phrase run_facts_say_start(const json_t *run);

/* A new sentence that says which run such a sum is. */
json_t *run_facts_title(const json_t *run);

/* Any row that has these says which run is meant: one scheduler job may hold several names. */
#define RUN_FIELDS (FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_RUN_NAME))

/* The selection then borrows from the row. */
void run_facts_pin(struct selection *selection, const json_t *run);
bool run_facts_is(const json_t *run, const struct event_view *event);

enum {
    UID_TEXT_BYTES = 24,
};

/* Starts a selection of all runs of the row's `program` by its `uid`. It borrows `uid` too. */
int run_facts_select_program(struct selection *selection, const json_t *run,
                             char uid[static UID_TEXT_BYTES], struct error *error);

/* Why the figures of a row may be too low, in a new string; NULL if they are whole. */
json_t *run_facts_doubt(const json_t *run);

static inline struct span compilation_span(const struct event_view *compilation)
{
    int64_t end_us = MAX(event_number(compilation, FIELD_TIME), 0);
    return (struct span){end_us - MAX(event_number(compilation, FIELD_COMPILE_TIME_US), 0), end_us};
}
