#include "storage/catalog.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

/* Of user ?1, or of anyone if ?2. Going by account lets an index find each user's newest. */
#define NEWEST(condition)                                                                      \
    "SELECT p.uid, p.run, p.run_name FROM account a JOIN process p ON p.id = (SELECT id FROM " \
    "process"                                                                                  \
    " WHERE uid = a.uid AND " condition " ORDER BY started_us DESC LIMIT 1)"                   \
    " WHERE a.uid = ?1 OR ?2 ORDER BY p.started_us DESC LIMIT 1"

static sqlite3_stmt *select_with_text(struct db *db, const char *sql, struct viewer viewer,
                                      const char *text)
{
    sqlite3_stmt *statement = db_select(db, sql, viewer.uid, viewer.sees_all);
    if (statement)
        sqlite3_bind_text(statement, 3, text, -1, SQLITE_STATIC);
    return statement;
}

static bool find(struct db *db, struct viewer viewer, const char *text, struct run *run)
{
    static const char *const searches[] = {NEWEST("run = ?3"), NEWEST("run_name = ?3"),
                                           NEWEST("run IS NOT NULL AND ?3 IS NOT NULL")};
    bool last = strcasecmp(text, "last") == 0;
    for (size_t i = last ? 2 : 0; i < (last ? 3 : 2); i++) {
        sqlite3_stmt *row = select_with_text(db, searches[i], viewer, text);
        if (db_next(db, row)) {
            run->uid = db_number(row, 0);
            snprintf(run->id.text, sizeof run->id.text, "%s",
                     (const char *)sqlite3_column_text(row, 1) ?: "");
            snprintf(run->name.text, sizeof run->name.text, "%s",
                     i > 0 ? (const char *)sqlite3_column_text(row, 2) ?: "" : "");
            return true;
        }
    }
    return false;
}

static int64_t count_owners(struct db *db, struct viewer viewer, const char *text)
{
    const char *sql = "SELECT count(DISTINCT uid) FROM process WHERE run = ?3 OR run_name = ?3";
    return db_first(db, select_with_text(db, sql, viewer, text));
}

int catalog_find_run(struct store *store, struct viewer viewer, const char *text, struct run *run,
                     struct error *error)
{
    bool found = find(&store->db, (struct viewer){viewer.uid}, text, run), ambiguous = false;
    if (!found && viewer.sees_all) {
        ambiguous = strcasecmp(text, "last") != 0 && count_owners(&store->db, viewer, text) > 1;
        found = find(&store->db, viewer, text, run);
    }
    int r = store_end(store, "read", error);
    return r < 0 || (found && !ambiguous) ? r : catalog_refuse_run(text, ambiguous, error);
}

int catalog_refuse_run(const char *text, bool ambiguous, struct error *error)
{
    if (ambiguous)
        return fail(error, -ENOTUNIQ, "several users have a run '%.100s'; say whose with uid=UID",
                    text);
    return fail(error, -ESRCH, "no run '%.100s' is stored; `xlact runs` lists those that are",
                text);
}

int catalog_has_running(struct store *store, struct error *error)
{
    bool found = db_value(&store->db, "SELECT EXISTS (SELECT 1 FROM process WHERE state = 0)");
    return store_end(store, "read", error) ?: found;
}

int catalog_status(struct store *store, struct viewer viewer, Wire__Status *status,
                   struct error *error)
{
    struct db *db = &store->db;
    status->store = store->path.text;
    status->set_aside = store->set_aside.text;
    status->all_users = viewer.sees_all;
    status->size_bytes = files_size_bytes(store->path.text);
    status->max_size_bytes = store->limits.max_size_bytes;
    status->max_age_us = store->limits.max_age_us;

    sqlite3_stmt *row =
        db_select(db,
                  "SELECT sum(events), total(dropped), sum(evicted),"
                  " sum(processes), sum(incomplete) FROM account WHERE uid = ? OR ?",
                  viewer.uid, viewer.sees_all);
    if (db_next(db, row)) {
        status->events = db_number(row, 0);
        status->dropped = db_number(row, 1);
        status->evicted = db_number(row, 2);
        status->processes = db_number(row, 3);
        status->incomplete = db_number(row, 4);
    }
    return store_end(store, "read", error);
}
