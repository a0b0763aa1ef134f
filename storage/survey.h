/* Decides from a block's parts and text, without reading its events, how a scan should take it. */
#pragma once

#include "storage/lookup.h"

/* Both ends are included. */
struct id_range {
    int64_t low, high;
};

/* The two ids that `sql` selects, given the uid and the id of the lookup's run. */
struct id_range survey_ids_of_run(struct lookup *lookup, const char *sql);

/* The ids between which the events of the lookup's run all lie, for now. */
struct id_range survey_run(struct lookup *lookup);

enum survey {
    SURVEY_SKIP,      /* no event can match */
    SURVEY_EVENTS,    /* some may */
    SURVEY_SUMMARIES, /* the subjects alone decide which do, so their totals can stand in */
};

/* The ids from the start of the block that holds `id` up to the start of the next. */
struct id_range survey_block_of(struct db *db, int64_t id);

/* SURVEY_SUMMARIES only with `for_totals`. Takes a few milliseconds at most, or one search. */
enum survey survey_block(struct lookup *lookup, struct id_range block, bool for_totals);
