/*
 * Compilations by function: how often, for how long, and why again. A function is a name with its
 * definition. A recompilation is any compilation of it but the first in each process.
 */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/reading.h"

/*
 * Starts zeroed, but for `plain_max`. A plain function compiled once, and that was no failure, no
 * eager op and no use of a cache's key. Only so many get a row, the costliest first.
 */
struct functions {
    size_t plain_max;
    struct tally unlisted; /* the others, after functions_finish() */
    int64_t unlisted_hits;
    struct function *table;
    struct presence *presences;
    size_t n_presences, presences_capacity, sample_bytes;
};

/* Returns whether it is a recompilation. */
bool functions_add(struct functions *functions, const struct event_view *compilation);

/*
 * Empties it into a new array, as docs/why.md describes, the most time lost first. It reads earlier
 * runs to explain misses in the persistent cache; the array is there even if that fails. `remarks`
 * are from remarks_finish().
 */
int functions_finish(struct functions *functions, struct reading *reading, const json_t *remarks,
                     json_t **rows, struct error *error);

/* "attend (train.py:41)", in a new string, for any row that has a name and a place. */
json_t *functions_label(const json_t *about);

/* Gives `row` that name, and that place as its `site`. `about` may be NULL. */
void functions_point_at(json_t *row, const json_t *about);
