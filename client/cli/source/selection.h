/* The options by which every reader chooses events, and the query that they make. */
#pragma once

#include "client/cli/common/command.h"
#include "storage/filter.h"

enum {
    FLAG_KIND = FLAG_OWN,
    FLAG_NAME,
    FLAG_RUN,
    FLAG_PID,
    FLAG_ANNOTATION,
    FLAG_AFTER_SELECTION,
};

extern const struct flag selection_flags[];

/* It points into itself and into argv, and stays where it is. */
enum run_order {
    RUNS_NEWEST,
    RUNS_OLDEST,
    RUNS_LAST_JOINED, /* by the start of their newest process */
};

struct selection {
    Wire__Query query;
    field_set tested; /* the fields that have a condition */
    field_set wanted; /* the fields that a condition asks to have a value */
    Wire__Condition conditions[FILTER_MAX_CONDITIONS], *pointers[FILTER_MAX_CONDITIONS];
    field_set unread; /* of its events: a source may leave these out */
};

void selection_init(struct selection *selection);

/* With the query's conditions on the fields in `set`, which it borrows, and nothing else of it. */
void selection_init_from(struct selection *to, const Wire__Query *from, field_set set);

/* The copy can take conditions of its own. */
void selection_copy(struct selection *copy, const struct selection *selection);

/* The same processes with all of their events, and at any time if they are those of a run. */
void selection_widen(struct selection *wide, const struct selection *selection);

/* The same filters, less those that could only be true of one run: its times and processes. */
void selection_for_other_run(struct selection *other, const struct selection *selection);

bool selection_is_narrower_than_processes(const struct selection *selection);

/* Whether it says which processes or which time it is about. */
bool selection_is_bounded(const struct selection *selection);

/* Takes --kind, one of selection_flags, or an argument such as FIELD=VALUE. May change `value`. */
int selection_take(struct selection *selection, int flag, char *value, struct error *error);

int selection_add(struct selection *selection, enum field_id field, Wire__Condition__Test test,
                  const char *value, struct error *error);
int selection_add_kind(struct selection *selection, Wire__Condition__Test test,
                       enum event_kind kind, struct error *error);

/* What only the options together, or a pattern's compiler, can tell to be wrong. */
int selection_check(const struct selection *selection, struct error *error);
