/*
 * One scrape: the daemon's status, and the events since the scrape before.
 *
 * Totals of the store would fall with retention, so the counters go on from a cursor. Where they
 * begin, rate() must stay right although an earlier collector may have published the same series.
 * A store that still has all that it ever took is counted from its birth, which is no less than
 * what anyone published. Any other, or one too large to read in a scrape, is counted from zero,
 * which Prometheus takes for the reset that it is.
 */
#pragma once

#include "client/cli/metrics/activity.h"

struct counters {
    char version[16]; /* of the xlact that counted; empty before it has begun */
    uint64_t store;
    int64_t through_id;
    int64_t gaps;
    struct activity activity;
};

/* Starts zeroed, but for the first two. */
struct collector {
    const char *socket_path; /* may be NULL */
    bool remembers;          /* in the user's state directory, for the next process */
    struct counters counters;
    struct error trouble; /* with the daemon, as it was last said */
};

/* A daemon that does not answer is no failure: that is a metric, and a line on stderr. */
int collector_print(struct collector *collector, FILE *out, struct error *error);
