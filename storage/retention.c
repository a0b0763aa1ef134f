#include "storage/retention.h"

/* The parts of block ?1 that belong to user ?2, or to anyone if ?3, and aged before ?4. */
#define DOOMED "FROM part WHERE block = ?1 AND (uid = ?2 OR ?3) AND aged_from_us < ?4"
#define IN_BLOCK "id BETWEEN ?1 AND ?5"
#define OWNED IN_BLOCK " AND process IN (SELECT process " DOOMED ")"

static int evict(struct writer *writer, int64_t block, struct viewer owner, int64_t before_us,
                 struct error *error)
{
    struct db *db = &writer->store->db;
    if (block == 0 || (block == writer->batch.block && writer_has_batch(writer)))
        return store_end(writer->store, "read", error);
    if (block == writer->batch.block)
        writer_close_block(writer);

    db_run(db, "BEGIN IMMEDIATE");
    int64_t doomed[] = {block, owner.uid, owner.sees_all, before_us, 0};
    doomed[4] = db_first(db, db_bind(db, "SELECT max(last_id) " DOOMED, doomed, 4));
    bool shared = db_first(db, db_bind(db, "SELECT count(*) " DOOMED, doomed, 4)) <
                  db_value(db, "SELECT count(*) FROM part WHERE block = ?", block);

    const char *const deletions[] = {
        shared ? "DELETE FROM event WHERE " IN_BLOCK
                 " AND id - subject_back IN (SELECT id FROM subject WHERE " OWNED ")"
               : "DELETE FROM event WHERE " IN_BLOCK,
        "DELETE FROM subject WHERE " OWNED,
        "DELETE FROM scope WHERE " OWNED,
    };
    for (size_t i = 0; i < ARRAY_LENGTH(deletions); i++)
        db_first(db, db_bind(db, deletions[i], doomed, 5));
    db_first(db, db_bind(db, "DELETE " DOOMED, doomed, 4));
    return store_end(writer->store, "remove old events from", error) ?: 1;
}

int retention_evict_by_size(struct writer *writer, struct viewer owner, int64_t max_used_bytes,
                            struct error *error)
{
    struct db *db = &writer->store->db;
    int64_t used = owner.sees_all
                       ? store_used_bytes(writer->store)
                       : db_value(db, "SELECT bytes FROM account WHERE uid = ?", owner.uid);
    int64_t block = 0;
    if (used > max_used_bytes) {
        if (owner.sees_all)
            owner.uid = db_value(db, "SELECT uid FROM account ORDER BY bytes DESC LIMIT 1");
        block = db_value(db, "SELECT min(block) FROM part WHERE uid = ?", owner.uid);
    }
    return evict(writer, block, (struct viewer){owner.uid}, INT64_MAX, error);
}

int retention_evict_by_age(struct writer *writer, struct viewer owner, int64_t before_us,
                           int64_t *from_block, struct error *error)
{
    *from_block = db_value(&writer->store->db,
                           "SELECT block FROM part WHERE block >= ? AND (uid = ? OR ?)"
                           " AND aged_from_us < ? ORDER BY block LIMIT 1",
                           *from_block, owner.uid, owner.sees_all, before_us);
    return evict(writer, *from_block, owner, before_us, error);
}

static bool can_shrink(struct db *db, int64_t max_file_bytes)
{
    return db_value(db, "PRAGMA page_count") * STORE_PAGE_BYTES > max_file_bytes &&
           db_value(db, "PRAGMA freelist_count") > 0;
}

int retention_shrink(struct store *store, int64_t max_file_bytes, struct error *error)
{
    struct db *db = &store->db;
    if (!can_shrink(db, max_file_bytes))
        return store_end(store, "shrink", error);
    int64_t step_bytes = store_reserve_bytes(store->limits.max_size_bytes) / 48;
    db_script(db, "PRAGMA incremental_vacuum(%d)", (int)(step_bytes / STORE_PAGE_BYTES));

    /* The file gets shorter only when the log is copied into it. */
    bool more = can_shrink(db, max_file_bytes);
    return (more ? store_end(store, "shrink", error) : retention_empty_log(store, error)) ?: 1;
}

int retention_empty_log(struct store *store, struct error *error)
{
    bool busy = db_value(&store->db, "PRAGMA wal_checkpoint(TRUNCATE)");
    if (!busy)
        store_release_space(store);
    return store_end(store, "shrink", error);
}
