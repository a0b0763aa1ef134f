#include "storage/scan.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "storage/batch.h"
#include "storage/fragment.h"
#include "storage/roster.h"
#include "storage/survey.h"

enum {
    SURVEY_MIN_IDS = 1024, /* fewer are read as quickly as surveyed */
    ROWS_PER_CLOCK = 64,
    CACHE_WORKING_BYTES = 1 << 20,
    CACHE_RESTING_BYTES = 128 << 10,
    NO_GROUP_FIELD = -1,
};

struct scan {
    struct lookup lookup;
    uint64_t store_id;
    int group; /* the field of count_by */
    bool follow, backward;
    bool of_processes; /* then the ids are theirs */

    struct id_range left; /* the ids that are still to be read */
    struct id_range span; /* those of them that `survey` holds for; empty if none */
    enum survey survey;
    int64_t wanted; /* how many more matches */

    /* The last N, oldest first, are found by counting backward before reading `whole` forward. */
    bool seeking;
    struct id_range whole;

    int64_t known_evicted_id;

    /* Of one step. */
    struct sink *sink;
    bool paused;
    int64_t deadline_ns;
    unsigned rows;
    struct event_view event;
    const struct entry *loaded[HOME_EVENT]; /* what `event` holds */
    field_set fresh;
};

static const struct id_range no_ids = {1, 0};

static bool is_empty(struct id_range range)
{
    return range.low > range.high;
}

static struct id_range common_ids(struct id_range a, struct id_range b)
{
    return (struct id_range){MAX(a.low, b.low), MIN(a.high, b.high)};
}

static int64_t last_evicted_id(struct scan *scan)
{
    return db_value(&scan->lookup.store->db,
                    "SELECT max(evicted_through) FROM account WHERE uid = ? OR ?",
                    scan->lookup.viewer.uid, scan->lookup.viewer.sees_all);
}

static int find_run(struct scan *scan, const Wire__Query *query, struct error *error)
{
    const char *text = query->run;
    struct lookup *lookup = &scan->lookup;
    struct viewer viewer = lookup->viewer;
    int64_t uid;
    if (viewer.sees_all && filter_names_user(&lookup->filter, &uid))
        viewer = (struct viewer){uid};
    int r = catalog_find_run(lookup->store, viewer, text, &lookup->run, error);
    if (r == 0 && *query->run_name)
        snprintf(lookup->run.name.text, sizeof lookup->run.name.text, "%s", query->run_name);
    if (r != -ESRCH || !scan->follow || strcasecmp(text, "last") == 0)
        return r;
    lookup->run_awaited = true;
    snprintf(lookup->run.id.text, sizeof lookup->run.id.text, "%s", text);
    return 0;
}

static int read_shape(struct scan *scan, const Wire__Query *query, struct error *error)
{
    if (query->after && query->after->store != scan->store_id)
        return fail(error, -ESTALE, "the cursor belongs to another store");
    if ((query->after && (query->after->id < 0 || query->after->id == INT64_MAX)) ||
        (query->last && query->last->count < 0))
        return fail(error, -EINVAL, "a cursor or a limit is out of range");
    if (query->follow && query->reverse)
        return fail(error, -EINVAL, "a query cannot follow in reverse");
    if (query->processes && (query->follow || query->after || query->last || *query->count_by))
        return fail(error, -EINVAL, "a list of processes can only be filtered and reversed");

    scan->of_processes = query->processes;
    scan->follow = query->follow;
    scan->seeking = query->last && !query->reverse && !query->after;
    scan->backward = query->reverse || scan->seeking;
    scan->wanted = query->last && !(query->after && query->follow) ? query->last->count : INT64_MAX;
    scan->group = NO_GROUP_FIELD;
    if (!*query->count_by)
        return 0;
    if (query->follow || query->reverse || query->last)
        return fail(error, -EINVAL, "totals cannot follow, be reversed or be limited");
    scan->group = field_find(query->count_by, error);
    return MIN(scan->group, 0);
}

int scan_new(struct store *store, const Wire__Query *query, struct viewer viewer,
             struct scan **made, struct error *error)
{
    AUTO(scan_free) struct scan *scan = calloc(1, sizeof *scan);
    if (!scan)
        return fail_memory(error);
    scan->lookup.store = store;
    scan->lookup.viewer = viewer;
    scan->store_id = store->id;
    int r = filter_init(&scan->lookup.filter, query, error) ?: read_shape(scan, query, error);
    if (r == 0 && *query->run)
        r = find_run(scan, query, error);
    if (r < 0)
        return r;

    scan->left = (struct id_range){query->after ? query->after->id + 1 : 1, store_last_id(store)};
    if (scan->of_processes)
        scan->left = roster_ids(&scan->lookup);
    else if (*query->run && !scan->follow)
        scan->left = common_ids(scan->left, survey_run(&scan->lookup));
    scan->whole = scan->left;
    scan->span = no_ids;
    scan->known_evicted_id = query->after ? 0 : last_evicted_id(scan);
    r = store_end(store, "read", error);
    if (r == 0)
        *made = TAKE(scan);
    return r;
}

void scan_free(struct scan *scan)
{
    if (!scan)
        return;
    for (enum field_home home = 0; home < HOME_EVENT; home++)
        lookup_forget(&scan->lookup, home);
    filter_deinit(&scan->lookup.filter);
    free(scan);
}

const struct run *scan_run(const struct scan *scan)
{
    return &scan->lookup.run;
}

bool scan_cursor(const struct scan *scan, Wire__Cursor *cursor)
{
    cursor->store = scan->store_id;
    cursor->id = scan->left.low - 1;
    return !scan->backward && !scan->of_processes && scan->group == NO_GROUP_FIELD;
}

static void load(struct scan *scan, const struct entry *entry)
{
    if (scan->loaded[entry->home] == entry)
        return;
    scan->loaded[entry->home] = entry;
    scan->fresh |= field_sets.home[entry->home];
    fragment_read(entry->fragment, &scan->event, field_sets.home[entry->home]);
}

/* A row of totals has only the field that they are by. */
static void pass_on(struct scan *scan, struct tally tally)
{
    struct event_view *event = &scan->event;
    field_set present = event->present;
    if (scan->group != NO_GROUP_FIELD)
        event->present &= FIELD_BIT(scan->group);
    struct row row = {event, scan->fresh | field_sets.home[HOME_EVENT], tally};
    scan->paused |= !scan->sink->row(scan->sink, &row);
    event->present = present;
    scan->fresh = 0;
}

static enum field_home group_home(const struct scan *scan)
{
    return scan->group == NO_GROUP_FIELD ? HOME_EVENT : fields[scan->group].home;
}

static void pass_on_totals(struct scan *scan)
{
    if (group_home(scan) == HOME_EVENT)
        return;
    for (struct entry *each = scan->lookup.tables[group_home(scan)]; each; each = each->hh.next) {
        if (each->counted.count) {
            load(scan, each);
            pass_on(scan, each->counted);
            each->counted = (struct tally){0};
        }
    }
}

static void trim_cache(struct scan *scan, size_t max_bytes)
{
    const size_t *sizes = scan->lookup.size_bytes;
    if (sizes[HOME_PROCESS] + sizes[HOME_SUBJECT] + sizes[HOME_SCOPE] <= max_bytes)
        return;
    pass_on_totals(scan);
    for (enum field_home home = 0; home < HOME_EVENT; home++) {
        lookup_forget(&scan->lookup, home);
        scan->loaded[home] = NULL;
    }
}

void scan_forget(struct scan *scan)
{
    trim_cache(scan, 0);
}

/* Everything up to `id`, in the scan's direction, has been dealt with. */
static void advance(struct scan *scan, int64_t id)
{
    if (scan->backward)
        scan->left.high = scan->span.high = id - 1;
    else
        scan->left.low = scan->span.low = id + 1;
}

static bool may_go_on(struct scan *scan)
{
    trim_cache(scan, CACHE_WORKING_BYTES);
    if (++scan->rows % ROWS_PER_CLOCK == 0 || scan->lookup.filter.pattern)
        scan->paused |= monotonic_ns() > scan->deadline_ns;
    return !scan->paused && scan->wanted > 0;
}

/* The file may be anyone's, so sums wrap. */
static int64_t add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t column(sqlite3_stmt *row, int which)
{
    return db_number(row, 1 + which);
}

static struct entry *referent(struct scan *scan, enum field_home home, sqlite3_stmt *row)
{
    int64_t back = column(row, home == HOME_SUBJECT ? ROW_SUBJECT_BACK : ROW_SCOPE_BACK);
    return lookup_get(&scan->lookup, home, add(db_number(row, 0), add(~back, 1)));
}

static bool load_own_fields(struct scan *scan, const struct entry *subject, sqlite3_stmt *row)
{
    const struct filter *filter = &scan->lookup.filter;
    int64_t time_us = add(subject->first_us, column(row, ROW_TIME_DELTA));
    if (time_us < filter->since_us || time_us > filter->until_us)
        return false;

    struct event_view *event = &scan->event;
    load(scan, subject);
    event->present &= ~field_sets.home[HOME_EVENT];
    event_set_number(event, FIELD_ID, db_number(row, 0));
    event_set_number(event, FIELD_SEQ, add(subject->first_seq, column(row, ROW_SEQ_DELTA)));
    event_set_number(event, FIELD_TIME, time_us);
    uint64_t kind = (uint64_t)event_number(event, FIELD_KIND);
    FOR_EACH_FIELD(id, kind < KIND_COUNT ? field_sets.measures[kind] : 0)
        event_set_number(event, id, column(row, ROW_MEASURES + fields[id].measure.slot - 1));
    return filter_passes(filter, event, field_sets.home[HOME_EVENT]);
}

static void take_event(struct scan *scan, sqlite3_stmt *row)
{
    struct lookup *lookup = &scan->lookup;
    struct entry *entries[HOME_EVENT] = {[HOME_SUBJECT] = referent(scan, HOME_SUBJECT, row)};
    enum verdict subject = lookup_judge(lookup, entries[HOME_SUBJECT]);
    if (subject == VERDICT_FAILS)
        return;
    entries[HOME_SCOPE] = referent(scan, HOME_SCOPE, row);
    enum verdict scope = lookup_judge(lookup, entries[HOME_SCOPE]);
    if (scope == VERDICT_FAILS || MAX(subject, scope) != VERDICT_FOUND ||
        !load_own_fields(scan, entries[HOME_SUBJECT], row))
        return;

    scan->wanted--;
    if (scan->seeking)
        return;
    entries[HOME_PROCESS] = lookup_get(lookup, HOME_PROCESS, entries[HOME_SUBJECT]->process);
    if (group_home(scan) != HOME_EVENT) {
        tally_add(&entries[group_home(scan)]->counted, event_tally(&scan->event));
        return;
    }
    load(scan, entries[HOME_PROCESS]);
    load(scan, entries[HOME_SCOPE]);
    pass_on(scan, scan->group == NO_GROUP_FIELD ? (struct tally){0} : event_tally(&scan->event));
}

static void take_summary(struct scan *scan, sqlite3_stmt *row)
{
    struct entry *entry = lookup_take(&scan->lookup, HOME_SUBJECT, row);
    if (lookup_judge(&scan->lookup, entry) == VERDICT_FAILS)
        return;
    if (group_home(scan) == HOME_PROCESS)
        entry = lookup_get(&scan->lookup, HOME_PROCESS, entry->process);
    tally_add(&entry->counted, lookup_summary(row));
}

static void plan_span(struct scan *scan)
{
    struct id_range left = scan->left;
    scan->span = left;
    scan->survey = SURVEY_EVENTS;
    if (left.high - left.low < SURVEY_MIN_IDS)
        return;

    struct id_range block =
        survey_block_of(&scan->lookup.store->db, scan->backward ? left.high : left.low);
    bool for_totals = group_home(scan) <= HOME_SUBJECT && block.low >= left.low;
    scan->span = common_ids(block, left);
    scan->survey = survey_block(&scan->lookup, block, for_totals);
}

static void walk_span(struct scan *scan)
{
    struct db *db = &scan->lookup.store->db;
    struct id_range span = scan->span;
    if (scan->survey != SURVEY_SKIP) {
        bool summaries = scan->survey == SURVEY_SUMMARIES;
        const char *sql = scan->backward
                              ? "SELECT * FROM event WHERE id BETWEEN ? AND ? ORDER BY id DESC"
                              : "SELECT * FROM event WHERE id BETWEEN ? AND ? ORDER BY id";
        sqlite3_stmt *row = summaries
                                ? lookup_select(&scan->lookup, HOME_SUBJECT, span.low, span.high)
                                : db_select(db, sql, span.low, span.high);
        while (db_next(db, row)) {
            (summaries ? take_summary : take_event)(scan, row);
            if (db->failure)
                return;
            advance(scan, db_number(row, 0));
            if (!may_go_on(scan))
                return;
        }
    }
    advance(scan, scan->backward ? span.low : span.high);
    scan->paused |= monotonic_ns() > scan->deadline_ns;
}

static void walk_processes(struct scan *scan)
{
    sqlite3_stmt *row = roster_select(&scan->lookup, scan->left, scan->backward);
    while (db_next(&scan->lookup.store->db, row)) {
        const struct entry *process = roster_take(&scan->lookup, row, &scan->event);
        if (process) {
            load(scan, process);
            pass_on(scan, (struct tally){0});
        }
        advance(scan, db_number(row, 0));
        if (!may_go_on(scan))
            return;
    }
    scan->left = no_ids;
}

static void turn_around(struct scan *scan)
{
    scan->left = (struct id_range){MAX(scan->left.high + 1, scan->whole.low), scan->whole.high};
    scan->span = no_ids;
    scan->seeking = scan->backward = false;
    scan->wanted = INT64_MAX;
}

static void notice_evictions(struct scan *scan)
{
    int64_t evicted_id = last_evicted_id(scan);
    if (!scan->seeking && evicted_id > scan->known_evicted_id && evicted_id >= scan->left.low)
        scan->sink->notice(scan->sink, "retention removed some events before they were read");
    scan->known_evicted_id = evicted_id;
}

static bool is_exhausted(const struct scan *scan)
{
    return is_empty(scan->left) || scan->wanted == 0;
}

int scan_step(struct scan *scan, struct sink *sink, int64_t deadline_ns, struct error *error)
{
    struct store *store = scan->lookup.store;
    if (store->id != scan->store_id)
        return fail(error, -ESTALE, "the store was damaged, and a new one has taken its place");
    scan->sink = sink;
    scan->deadline_ns = deadline_ns;
    scan->paused = false;

    db_begin(&store->db, "BEGIN");
    if (scan->seeking && is_exhausted(scan))
        turn_around(scan);
    if (scan->follow && !scan->seeking)
        scan->left.high = store_last_id(store);
    if (scan->of_processes)
        walk_processes(scan);
    else
        notice_evictions(scan);
    while (!scan->of_processes && !is_exhausted(scan) && !store->db.failure && may_go_on(scan)) {
        if (is_empty(scan->span))
            plan_span(scan);
        walk_span(scan);
    }
    pass_on_totals(scan);

    /* A process may describe itself anew, unlike a subject or a scope. */
    lookup_forget(&scan->lookup, HOME_PROCESS);
    scan->loaded[HOME_PROCESS] = NULL;
    trim_cache(scan, CACHE_RESTING_BYTES);
    lookup_rest(&scan->lookup);

    int r = store_end(store, "search", error);
    if (r < 0)
        return r;
    if (scan->seeking || !is_exhausted(scan))
        return SCAN_MORE;
    return scan->follow ? SCAN_CAUGHT_UP : SCAN_DONE;
}
