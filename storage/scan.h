/*
 * The one query engine: filtered events, totals by a field, or processes, for the daemon and for
 * --db alike. A scan keeps only its place between steps. Each step is a short read transaction, so
 * a slow reader holds nothing up, and one that follows simply finds more ids to read.
 */
#pragma once

#include "proto/row.h"
#include "storage/catalog.h"

enum scan_state {
    SCAN_DONE,
    SCAN_MORE,
    SCAN_CAUGHT_UP, /* it follows, and has read all that is committed */
};

struct scan;

/* Returns -EINVAL for a bad query, -ESRCH for an unknown run, -ESTALE for another store's cursor.
 */
int scan_new(struct store *store, const Wire__Query *query, struct viewer viewer,
             struct scan **made, struct error *error);
void scan_free(struct scan *scan);

DEFINE_AUTO(struct scan *, scan_free)

/* Runs until about `deadline_ns`, or until the sink has had enough. Returns a state or -errno. */
int scan_step(struct scan *scan, struct sink *sink, int64_t deadline_ns, struct error *error);

/* Gives back the memory that would have made its next step quicker. */
void scan_forget(struct scan *scan);

/* The run that it is limited to; its id is "" if there is none. */
const struct run *scan_run(const struct scan *scan);

/* Where a later scan would go on from. False while there is no such place. */
bool scan_cursor(const struct scan *scan, Wire__Cursor *cursor);
