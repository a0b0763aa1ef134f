/*
 * What one job's events add up to, in a bounded size: its compilations, its storms and its latest
 * remarks. The library decides what is a storm, and says so in a remark.
 */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/top/busy.h"
#include "client/cli/top/rate.h"

struct logbook {
    int64_t window_us; /* what "lately" means */
    struct tally compilations;
    int64_t dropped;
    struct rate rate;
    struct pace *functions, *storms; /* the one that was heard of longest ago first */
    json_t *remarks;                 /* likewise */
    struct busy busy;
};

struct logbook *logbook_new(int64_t window_us);
void logbook_free(struct logbook *logbook);

/* Takes a compilation, a remark or a loss. */
void logbook_add(struct logbook *logbook, const struct event_view *event);

/* New arrays of new rows, the latest first. */
json_t *logbook_storms(const struct logbook *logbook, int64_t now_us);
json_t *logbook_remarks(const struct logbook *logbook, int64_t now_us);

/* A producer may claim any time. This one lies between the epoch and now. */
int64_t logbook_time_of(const struct event_view *event);
