/*
 * Which events a query wants. Conditions that ask a field to have a value are alternatives; all
 * others must hold together. A filter judges one home at a time, so that what many events share is
 * judged once.
 */
#pragma once

#include "proto/event.h"
#include "proto/wire.pb-c.h"
#include "storage/pattern.h"

enum {
    FILTER_MAX_CONDITIONS = 256,
};

struct condition {
    enum field_id field;
    Wire__Condition__Test test;
    struct value value; /* empty text stands for no value */
    bool absent;
};

struct filter {
    struct condition *conditions;
    size_t n_conditions;
    field_set tested;
    struct pattern *pattern;
    int64_t since_us, until_us;
};

/* Refuses, with -EINVAL, any part of the query that it does not know. It keeps its own copies. */
int filter_init(struct filter *filter, const Wire__Query *query, struct error *error);
void filter_deinit(struct filter *filter);

/* Whether the conditions on the fields in `set` hold. */
bool filter_passes(const struct filter *filter, const struct event_view *event, field_set set);

/* Runs of different users can have one id, and a condition on the uid says whose is meant. */
bool filter_names_user(const struct filter *filter, int64_t *uid);

/* Whether a pattern is looked for in this field. */
static inline bool filter_searches(enum field_id id)
{
    return fields[id].type == TYPE_TEXT || id == FIELD_WARNING;
}

/* Whether the pattern is found in a field in `set`, as it is with no pattern: 1, 0 or -E2BIG. */
int filter_finds(const struct filter *filter, const struct event_view *event, field_set set);

static inline bool filter_tests(const struct filter *filter, enum field_home home)
{
    return filter->tested & field_sets.home[home];
}
