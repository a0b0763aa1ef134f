#include "storage/batch.h"

#include "base/clock.h"
#include "storage/fragment.h"
#include "storage/registry.h"

#define INSERT_EVENTS                                                        \
    "INSERT INTO event (subject_back, scope_back, seq_delta, time_delta_us," \
    " measure1, measure2, measure3) VALUES "
#define ONE_ROW "(?,?,?,?,?,?,?)"
#define FOUR(rows) rows "," rows "," rows "," rows

enum {
    ROWS_PER_STATEMENT = 64,
};

/* Binds a fragment of this process's to the statement's last parameters, and runs it. */
static void run_with_fields(struct db *db, sqlite3_stmt *statement, int64_t process,
                            const uint8_t *fragment, enum field_home home)
{
    if (!statement)
        return;
    field_set set = field_sets.home[home];
    struct event_view event = {0};
    fragment_read(fragment, &event, set);

    int parameter = sqlite3_bind_parameter_count(statement) - __builtin_popcountll(set);
    FOR_EACH_FIELD(id, set) {
        const struct value *value = &event.values[id];
        parameter++;
        if (!event_has(&event, id))
            sqlite3_bind_null(statement, parameter);
        else if (id == FIELD_REGISTRY)
            sqlite3_bind_int64(statement, parameter, registry_intern(db, process, value));
        else if (field_is_text(id))
            sqlite3_bind_text(statement, parameter, value->text, (int)value->length, SQLITE_STATIC);
        else
            sqlite3_bind_int64(statement, parameter, value->number);
    }
    db_first(db, statement);
}

static void store_source(struct store *store, int64_t block, const struct source *source)
{
    struct db *db = &store->db;
    int64_t next_seq = (int64_t)source->next_seq, now_us = realtime_us();
    if (source->described)
        db_run(db, "UPDATE process SET next_seq = ? WHERE id = ?", next_seq, source->id);
    else
        run_with_fields(db,
                        db_select(db, store->insert_sql[HOME_PROCESS], source->id, next_seq,
                                  source->state, source->started_us),
                        source->id, source->fragment, HOME_PROCESS);
    if (!source->described && source->ended_us)
        db_run(db, "UPDATE process SET ended_us = ?, exit_status = nullif(?, 0) - 1 WHERE id = ?",
               source->ended_us, source->exit_status_plus_one, source->id);

    const struct part *part = &source->added;
    db_run(db,
           "INSERT INTO part VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO UPDATE"
           " SET last_id = max(last_id, ?4), events = events + ?5, dropped = dropped + ?6,"
           " bytes = bytes + ?7, min_us = min(min_us, ?8), max_us = max(max_us, ?9),"
           " aged_from_us = max(aged_from_us, ?10)",
           block, source->id, source->key.uid, part->last_id, part->events, part->dropped,
           part->bytes, part->min_us, part->max_us,
           part->events ? MIN(part->max_us, now_us) : now_us);
}

static void store_interned(struct store *store, const struct interned *entry)
{
    struct db *db = &store->db;
    if (entry->stored) {
        if (entry->home == HOME_SUBJECT)
            db_run(db,
                   "UPDATE subject SET total_count = total_count + ?,"
                   " total_compile_time_us = total_compile_time_us + ? WHERE id = ?",
                   entry->added.count, entry->added.compile_time_us, entry->id);
        return;
    }

    int64_t process;
    memcpy(&process, entry->key, sizeof process);
    const char *sql = store->insert_sql[entry->home];
    sqlite3_stmt *insert =
        entry->home == HOME_SCOPE
            ? db_select(db, sql, entry->id, process)
            : db_select(db, sql, entry->id, process, entry->first_seq, entry->first_us,
                        entry->added.count, entry->added.compile_time_us);
    run_with_fields(db, insert, process, entry->key + sizeof process, entry->home);
}

/* Only the first row names its id. SQLite appends the rest faster when it numbers them itself. */
static void store_rows(struct db *db, const struct batch *batch)
{
    if (batch->n_rows == 0)
        return;
    const int64_t *first = batch->rows[0].columns;
    db_run(db, "INSERT INTO event VALUES (?,?,?,?,?,?,?,?)", batch->first_id, first[0], first[1],
           first[2], first[3], first[4], first[5], first[6]);

    for (size_t i = 1, count; i < batch->n_rows; i += count) {
        count = batch->n_rows - i >= ROWS_PER_STATEMENT ? ROWS_PER_STATEMENT : 1;
        const char *sql =
            count > 1 ? INSERT_EVENTS FOUR(FOUR(FOUR(ONE_ROW))) : INSERT_EVENTS ONE_ROW;
        db_first(db, db_bind(db, sql, (const int64_t *)&batch->rows[i], count * ROW_COLUMNS));
    }
}

int batch_store(const struct batch *batch, struct store *store, struct error *error)
{
    struct db *db = &store->db;
    db_begin(db, "BEGIN IMMEDIATE");
    store_claim_space(store, batch->bytes);
    if (batch->after_restart)
        db_script(db, "DELETE FROM process WHERE state = 0"
                      " AND NOT EXISTS (SELECT 1 FROM part WHERE process = process.id);"
                      "UPDATE process SET state = 2 WHERE state = 0");
    for (const struct source *source = batch->sources; source; source = source->next_touched)
        store_source(store, batch->block, source);
    for (const struct interned *entry = batch->interned; entry; entry = entry->next_touched)
        store_interned(store, entry);
    store_rows(db, batch);
    return store_end(store, "write to", error);
}
