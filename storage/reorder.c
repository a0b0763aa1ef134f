#include "storage/reorder.h"

#include "storage/fragment.h"
#include "storage/ledger.h"
#include "storage/scan.h"

#define KEPT_FIELDS \
    (~field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_PRODUCER))

void reorder_open(struct db *db)
{
    db_script(db, "CREATE TEMP TABLE IF NOT EXISTS waiting (process, seq, time_us, fragment);"
                  "CREATE TEMP TABLE IF NOT EXISTS late (process INTEGER PRIMARY KEY)");
}

void reorder_hold(struct db *db, int64_t process, const struct event_view *event, bool is_late)
{
    if (is_late)
        db_run(db, "INSERT OR IGNORE INTO late VALUES (?)", process);
    size_t size = fragment_size(event, KEPT_FIELDS);
    AUTO(free) uint8_t *fragment = malloc(size);
    if (!fragment)
        db_fail(db, -ENOMEM, "out of memory");
    sqlite3_stmt *insert =
        db_select(db, "INSERT INTO waiting VALUES (?, ?, ?, ?)", process,
                  event_number(event, FIELD_SEQ), event_number(event, FIELD_TIME));
    if (!insert || !fragment)
        return;
    fragment_write(fragment, event, KEPT_FIELDS);
    sqlite3_bind_blob64(insert, 4, fragment, size, SQLITE_STATIC);
    db_first(db, insert);
}

struct recall {
    struct sink sink;
    struct db *db;
};

static bool recall_row(struct sink *sink, const struct row *row)
{
    struct db *db = ((struct recall *)sink)->db;
    int64_t process =
        db_value(db, "SELECT id FROM process WHERE uid = ? AND producer = ? AND id IN late",
                 event_number(row->event, FIELD_UID), event_number(row->event, FIELD_PRODUCER));
    if (process)
        reorder_hold(db, process, row->event, false);
    return true;
}

static void ignore_notice(struct sink *sink, const char *message)
{
}

static int hold_stored(struct store *store, int64_t first_id, struct error *error)
{
    Wire__Cursor after = WIRE__CURSOR__INIT;
    after.store = store->id;
    after.id = first_id - 1;
    Wire__Query query = WIRE__QUERY__INIT;
    query.after = &after;
    AUTO(scan_free) struct scan *scan = NULL;
    struct recall recall = {{recall_row, ignore_notice}, &store->db};
    int r = scan_new(store, &query, (struct viewer){.sees_all = true}, &scan, error) ?: SCAN_MORE;
    while (r == SCAN_MORE)
        r = scan_step(scan, &recall.sink, INT64_MAX, error);
    return r;
}

int reorder_recall(struct writer *writer, struct error *error)
{
    /* Emptied and not deleted, a part does not count as evicted. */
    static const char *const removals[] = {
        "DELETE FROM event WHERE id >= ?1"
        " AND id - subject_back IN (SELECT id FROM subject WHERE id >= ?1 AND process IN late)",
        "DELETE FROM subject WHERE id >= ? AND process IN late",
        "DELETE FROM scope WHERE id >= ? AND process IN late",
        "UPDATE part SET last_id = 0, events = 0, dropped = 0, bytes = 0"
        " WHERE block >= ? AND process IN late AND events > 0",
    };
    struct db *db = &writer->store->db;
    int64_t first_id =
        db_value(db, "SELECT min(block) FROM part WHERE process IN late AND events > 0");
    int r = first_id > 0 ? hold_stored(writer->store, first_id, error) : 0;
    if (r < 0)
        return r;
    for (size_t i = 0; first_id > 0 && i < ARRAY_LENGTH(removals); i++)
        db_run(db, removals[i], first_id);
    db_run(db, "DELETE FROM late");
    writer_close_block(writer);
    return store_end(writer->store, "write to", error);
}

int reorder_release(struct db *db, reorder_taker *take, void *context, struct error *error)
{
    sqlite3_stmt *row = db_select(
        db,
        "SELECT rowid FROM waiting ORDER BY CASE WHEN seq >= ? THEN time_us ELSE max(time_us)"
        " OVER (PARTITION BY process ORDER BY seq ROWS UNBOUNDED PRECEDING) END, process, seq",
        LEDGER_MADE_SEQ);
    int r = 0;
    while (r == 0 && db_next(db, row)) {
        sqlite3_stmt *found =
            db_select(db, "SELECT fragment FROM waiting WHERE rowid = ?", db_number(row, 0));
        const uint8_t *fragment = db_next(db, found) ? sqlite3_column_blob(found, 0) : NULL;
        if (!fragment)
            return fail(error, -EIO, "cannot read back an event that was set aside");
        struct event_view event = {0};
        fragment_read(fragment, &event, ALL_FIELDS);
        r = take(context, &event, error);
        sqlite3_reset(found);
    }
    db_run(db, "DELETE FROM waiting");
    return r;
}
