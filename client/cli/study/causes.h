/* A function's recompilations, grouped by what changed, with the values that it took. */
#pragma once

#include <jansson.h>

#include "proto/event.h"

enum {
    CAUSES_REMEMBERED = 32,
};

/* Starts zeroed. */
struct causes {
    json_t *groups;

    /* Explanations that have come before, which need not be read again. */
    struct {
        uint64_t digest;
        json_t *group;
        struct tally added;
    } recent[CAUSES_REMEMBERED];
};

/* A recompilation that came with no cause is `unknown`. */
void causes_add(struct causes *causes, const struct event_view *event);

/* Empties them into a new array, each with its `text`, the costliest first. */
json_t *causes_finish(struct causes *causes);
