/*
 * What the page needs beyond the study: each compilation, and when any was in progress. Past
 * TIMELINE_MAX_COMPILATIONS only the longest are kept, while the second still covers them all.
 */
#pragma once

#include "client/cli/study/spans.h"
#include "client/cli/study/study.h"

enum {
    TIMELINE_MAX_COMPILATIONS = 200000,
};

struct timeline {
    struct onlooker onlooker; /* for study_make() */
    struct bar *bars;
    size_t n_bars;
    json_t *processes, *texts;
    size_t text_bytes;
    struct tally left_out;
    int64_t longest_left_out_us;
    struct spans compiling;
};

void timeline_init(struct timeline *timeline);

/* Empties it into a new object, which model.js reads. `study` may be NULL. */
json_t *timeline_finish(struct timeline *timeline, const json_t *study, const Wire__Query *query);
