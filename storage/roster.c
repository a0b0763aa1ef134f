#include "storage/roster.h"

#include "base/clock.h"

/* It passes over those that are known to have ended too early, for a fraction of roster_take(). */
#define SELECT_PROCESSES                                \
    "SELECT id FROM process WHERE id BETWEEN ?1 AND ?2" \
    " AND (state = 0 OR coalesce(max(0, started_us, ended_us), ?3) >= ?3) ORDER BY id"

enum {
    COLUMN_STATE,
    COLUMN_STARTED,
    COLUMN_ENDED,
    COLUMN_EXIT_STATUS,
    COLUMN_EVICTED,
    COLUMN_DROPPED,
};

struct id_range roster_ids(struct lookup *lookup)
{
    struct db *db = &lookup->store->db;
    if (!*lookup->run.id.text)
        return (struct id_range){1, db_value(db, "SELECT max(id) FROM process")};
    return survey_ids_of_run(lookup,
                             "SELECT min(id), max(id) FROM process WHERE uid = ? AND run = ?");
}

sqlite3_stmt *roster_select(struct lookup *lookup, struct id_range ids, bool backward)
{
    return db_select(&lookup->store->db, backward ? SELECT_PROCESSES " DESC" : SELECT_PROCESSES,
                     ids.low, ids.high, lookup->filter.since_us);
}

const struct entry *roster_take(struct lookup *lookup, sqlite3_stmt *id, struct event_view *event)
{
    struct db *db = &lookup->store->db;
    struct entry *process = lookup_get(lookup, HOME_PROCESS, db_number(id, 0));
    if (lookup_judge(lookup, process) == VERDICT_FAILS)
        return NULL;

    /* One whose end is not known lasted at least until its last event. One that was copied
     * while it ran has the time of the copy for its end. */
    sqlite3_stmt *row = db_select(
        db,
        "SELECT CASE state WHEN 0 THEN ?3 ELSE state END, started_us,"
        " max(started_us, coalesce(ended_us, CASE state + ?3 WHEN 0 THEN ?2 ELSE max(max_us) END,"
        " 0)),"
        " exit_status, evicted, max(total(dropped), dropped_min)"
        " FROM process p LEFT JOIN part ON process = p.id WHERE p.id = ?1",
        process->id, realtime_us(),
        lookup->store->abandoned ? PROCESS_INCOMPLETE : PROCESS_RUNNING);
    if (!db_next(db, row))
        return NULL;
    int64_t started_us = MAX(db_number(row, COLUMN_STARTED), 0);
    int64_t ended_us = MAX(db_number(row, COLUMN_ENDED), started_us);
    if (started_us > lookup->filter.until_us || ended_us < lookup->filter.since_us)
        return NULL;

    event->present &= ~field_sets.home[HOME_EVENT];
    event_set_number(event, FIELD_STATE, db_number(row, COLUMN_STATE));
    event_set_number(event, FIELD_TIME, started_us);
    event_set_number(event, FIELD_DURATION_US, ended_us - started_us);
    event_set_number(event, FIELD_EVICTED, db_number(row, COLUMN_EVICTED));
    event_set_number(event, FIELD_DROPPED, db_number(row, COLUMN_DROPPED));
    if (sqlite3_column_type(row, COLUMN_EXIT_STATUS) != SQLITE_NULL)
        event_set_number(event, FIELD_EXIT_STATUS, db_number(row, COLUMN_EXIT_STATUS));
    return process;
}
