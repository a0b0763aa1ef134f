#include "storage/ledger.h"

#include <string.h>

#include "base/hash.h"

void ledger_open(struct db *db)
{
    /* A loss has the seq of the first event that it stands for, which another source may have. */
    db_script(db, "CREATE TEMP TABLE IF NOT EXISTS ledger (process, seq, is_loss,"
                  " PRIMARY KEY (process, seq, is_loss)) WITHOUT ROWID;"
                  "CREATE TEMP TABLE IF NOT EXISTS indexed_block (block INTEGER PRIMARY KEY);"
                  "CREATE TEMP TABLE IF NOT EXISTS twin (digest INTEGER PRIMARY KEY, earlier)");
}

/* A block at a time, since finding one process's events in it means reading them all. */
void ledger_index(struct db *db, int64_t process, int64_t end_id)
{
    sqlite3_stmt *row = db_select(db,
                                  "SELECT block FROM part WHERE process = ? AND block < ?"
                                  " AND events > 0 AND block NOT IN indexed_block",
                                  process, end_id);
    while (db_next(db, row)) {
        db_run(db,
               "INSERT OR IGNORE INTO ledger SELECT process, first_seq + seq_delta, kind = ?2"
               " FROM event e CROSS JOIN subject s ON s.id = e.id - subject_back"
               " WHERE e.id BETWEEN ?1 AND (SELECT max(last_id) FROM part WHERE block = ?1)",
               db_number(row, 0), KIND_LOSS);
        db_run(db, "INSERT OR IGNORE INTO indexed_block VALUES (?)", db_number(row, 0));
    }
}

bool ledger_enter(struct db *db, int64_t process, const struct event_view *event)
{
    db_run(db, "INSERT OR IGNORE INTO ledger VALUES (?, ?, ?)", process,
           event_number(event, FIELD_SEQ), event_number(event, FIELD_KIND) == KIND_LOSS);
    return !db->failure && sqlite3_changes(db->handle) > 0;
}

uint64_t ledger_digest(const struct event_view *event, field_set set)
{
    uint64_t digest = 0;
    FOR_EACH_FIELD(id, event->present & set) {
        const struct value *value = &event->values[id];
        digest = XXH3_64bits_withSeed(fields[id].name, strlen(fields[id].name), digest);
        digest = field_is_text(id)
                     ? XXH3_64bits_withSeed(value->text, value->length, digest)
                     : XXH3_64bits_withSeed(&value->number, sizeof value->number, digest);
    }
    return digest;
}

int64_t ledger_make_seq(struct db *db, const struct event_view *event)
{
    uint64_t digest = ledger_digest(event, ~FIELD_BIT(FIELD_ID));
    int64_t earlier = db_value(db, "SELECT earlier FROM twin WHERE digest = ?", (int64_t)digest);
    db_run(db, "REPLACE INTO twin VALUES (?, ?)", (int64_t)digest, earlier + 1);
    return LEDGER_MADE_SEQ + (int64_t)((digest + (uint64_t)earlier) % LEDGER_MADE_SEQ);
}

void ledger_start_input(struct db *db)
{
    db_run(db, "DELETE FROM twin");
}
