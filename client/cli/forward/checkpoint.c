#include "client/cli/forward/checkpoint.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/common/table.h"
#include "storage/files.h"

enum {
    FORMAT = 1,
    HANDOVER_MS = 1000, /* for one that is just leaving */
};

static const unsigned char schema[] = {
#include "client/cli/forward/checkpoint.inc"
    '\0'};

static const struct {
    const char *name;
    size_t offset;
} numbers[] = {
#define X(name) {#name, offsetof(struct place, name)},
    PLACE_NUMBERS(X)
#undef X
};

static sqlite3_stmt *with_text(sqlite3_stmt *statement, int parameter, const char *text)
{
    if (statement)
        sqlite3_bind_text(statement, parameter, text, -1, SQLITE_STATIC);
    return statement;
}

/* An exclusive log needs no shared memory, so it also works in a home on NFS. */
static void connect_to_file(struct checkpoint *checkpoint)
{
    struct db *db = &checkpoint->db;
    int fd = open(checkpoint->path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    close_at(&fd);
    db_open(db, checkpoint->path.text, SQLITE_OPEN_READWRITE);
    db_script(db,
              "PRAGMA busy_timeout = %d; PRAGMA locking_mode = EXCLUSIVE;"
              "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;"
              "PRAGMA journal_size_limit = 4194304; BEGIN EXCLUSIVE",
              HANDOVER_MS);
    int64_t format = db_value(db, "PRAGMA user_version");
    if (format == 0)
        db_script(db, "%s PRAGMA user_version = %d", schema, FORMAT);
    db->damaged |= format != 0 && format != FORMAT;
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        *(int64_t *)((char *)&checkpoint->place + numbers[i].offset) =
            db_first(db, with_text(db_select(db, "SELECT value FROM place WHERE name = ?"), 1,
                                   numbers[i].name));
}

int checkpoint_open(struct checkpoint *checkpoint, const char *path, struct error *error)
{
    struct db *db = &checkpoint->db;
    if (path_canonical(&checkpoint->path, path) < 0)
        return fail(error, -ENAMETOOLONG, "the path is too long: %.200s", path);
    connect_to_file(checkpoint);
    if (db->damaged) {
        checkpoint_close(checkpoint);
        connect_to_file(checkpoint);
    }
    bool busy = db->failure && sqlite3_errcode(db->handle) == SQLITE_BUSY;
    int r = checkpoint_end(checkpoint, 0, error);
    if (r < 0)
        checkpoint_close(checkpoint);
    return busy ? fail(error, -EBUSY, "another forwarder holds %s", path) : r;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    if (checkpoint->db.damaged)
        files_remove(checkpoint->path.text);
    db_close(&checkpoint->db);
    checkpoint->db.damaged = false;
}

void checkpoint_begin(struct checkpoint *checkpoint)
{
    db_run(&checkpoint->db, "BEGIN");
}

void checkpoint_save_place(struct checkpoint *checkpoint, const struct place *place)
{
    struct db *db = &checkpoint->db;
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        int64_t value = *(const int64_t *)((const char *)place + numbers[i].offset);
        db_first(db, with_text(db_select(db, "REPLACE INTO place VALUES (?2, ?1)", value), 2,
                               numbers[i].name));
    }
}

int checkpoint_end(struct checkpoint *checkpoint, int r, struct error *error)
{
    if (r < 0) {
        db_fail(&checkpoint->db, r, "given up");
        db_end(&checkpoint->db, &(struct error){""});
        return r;
    }
    r = db_end(&checkpoint->db, error);
    return r < 0 ? fail(error, r, "cannot keep the forwarder's place in %s: %s",
                        checkpoint->path.text, error->text)
                 : 0;
}

static uint64_t digest_fields(const struct event_view *event, field_set set)
{
    uint64_t digest = 0;
    FOR_EACH_FIELD(id, event->present & set) {
        const struct value *value = &event->values[id];
        digest += XXH3_64bits(fields[id].name, strlen(fields[id].name));
        digest = field_is_text(id)
                     ? XXH3_64bits_withSeed(value->text, value->length, digest)
                     : XXH3_64bits_withSeed(&value->number, sizeof value->number, digest);
    }
    return digest;
}

int64_t process_digest(const struct event_view *process)
{
    bool grows = event_number(process, FIELD_STATE) == PROCESS_RUNNING;
    field_set ignored = FIELD_BIT(FIELD_EVICTED) | (grows ? FIELD_BIT(FIELD_DURATION_US) : 0);
    return (int64_t)digest_fields(process, ~ignored) ?: 1;
}

/* A hole shows in the numbers of the events after it. One at the end shows only in the count. */
#define HOLE "max(skipped, evicted - forwarded)"

int64_t process_missing(const struct known_process *process)
{
    return MAX(process->skipped, process->evicted - process->forwarded) + process->blamed;
}

#define SELECT_KNOWN                                                                          \
    "SELECT uid, producer, id, digest, state, evicted, listed, held, gone, blamed, next_seq," \
    " forwarded, skipped, sent_digest, sent_missing, lineage FROM process "

static bool read_known(struct db *db, sqlite3_stmt *row, struct known_process *known)
{
    int64_t *const columns[] = {&known->key.uid, &known->key.producer, &known->id,
                                &known->digest,  &known->state,        &known->evicted,
                                &known->listed,  &known->held,         &known->gone,
                                &known->blamed,  &known->next_seq,     &known->forwarded,
                                &known->skipped, &known->sent_digest,  &known->sent_missing};
    *known = (struct known_process){0};
    bool found = db_next(db, row);
    for (int i = 0; found && i < (int)ARRAY_LENGTH(columns); i++)
        *columns[i] = db_number(row, i);
    const void *starts = found ? sqlite3_column_blob(row, ARRAY_LENGTH(columns)) : NULL;
    if (starts) {
        size_t size = MIN((size_t)sqlite3_column_bytes(row, ARRAY_LENGTH(columns)),
                          sizeof known->lineage.open);
        memcpy(known->lineage.open, starts, size);
        known->lineage.count = size / sizeof *known->lineage.open;
    }
    sqlite3_reset(row);
    return found;
}

bool checkpoint_find(struct checkpoint *checkpoint, struct process_key key,
                     struct known_process *known)
{
    struct db *db = &checkpoint->db;
    return read_known(
        db, db_select(db, SELECT_KNOWN "WHERE uid = ? AND producer = ?", key.uid, key.producer),
        known);
}

bool checkpoint_next_open(struct checkpoint *checkpoint, int64_t after, struct known_process *known)
{
    struct db *db = &checkpoint->db;
    return read_known(
        db,
        db_select(db, SELECT_KNOWN "INDEXED BY process_open WHERE open AND id > ? ORDER BY id",
                  after),
        known);
}

int64_t checkpoint_describe(struct checkpoint *checkpoint, const struct event_view *process,
                            bool listed, bool held)
{
    struct db *db = &checkpoint->db;
    AUTO(json_decref) json_t *row = json_object();
    FOR_EACH_FIELD(id, process->present)
        json_object_set_new_nocheck(row, fields[id].name,
                                    field_is_text(id) ? table_string(process->values[id].text)
                                                      : json_integer(process->values[id].number));
    AUTO(free) char *json = json_dumps(row, JSON_COMPACT);

    struct process_key key = process_key_of(process);
    sqlite3_stmt *statement = db_select(
        db,
        "INSERT INTO process (uid, producer, digest, state, started_us, evicted, run, launches,"
        " listed, held, json) VALUES (?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT DO UPDATE SET"
        " (digest, state, evicted, run, launches, listed, held, json, gone)"
        " = (?3, ?4, ?6, ?7, ?8, ?9, ?10, ?11, 0)",
        key.uid, key.producer, process_digest(process), event_number(process, FIELD_STATE),
        event_number(process, FIELD_TIME), event_number(process, FIELD_EVICTED),
        (int64_t)digest_fields(process, FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_RUN) |
                                            FIELD_BIT(FIELD_RUN_NAME)),
        event_has(process, FIELD_COMMAND), listed, held);
    db_first(db, with_text(statement, 11, json));
    return db_value(db, "SELECT id FROM process WHERE uid = ? AND producer = ?", key.uid,
                    key.producer);
}

json_t *checkpoint_recall(struct checkpoint *checkpoint, int64_t id, struct event_view *process)
{
    struct db *db = &checkpoint->db;
    sqlite3_stmt *select = db_select(db, "SELECT json, started_us FROM process WHERE id = ?", id);
    const char *text = db_next(db, select) ? (const char *)sqlite3_column_text(select, 0) : NULL;
    json_t *row = text ? json_loads(text, 0, NULL) : NULL;
    int64_t started_us = text ? db_number(select, 1) : 0;
    sqlite3_reset(select);
    if (!row) {
        db->damaged |= !db->failure;
        db_fail(db, -EBADMSG, "the row of a process is damaged");
    }

    process->present = 0;
    const char *name;
    json_t *value;
    json_object_foreach(row, name, value) {
        int field = field_among(ALL_FIELDS, name);
        if (field >= 0 && field_is_text(field))
            event_set_text(process, field, json_string_value(value), json_string_length(value));
        else if (field >= 0)
            event_set_number(process, field, json_integer_value(value));
    }

    /* The far end knows a process by its start too, which a new store may put elsewhere. */
    int64_t ended_us =
        saturating_add(event_number(process, FIELD_TIME), event_number(process, FIELD_DURATION_US));
    event_set_number(process, FIELD_TIME, started_us);
    event_set_number(process, FIELD_DURATION_US, ended_us > started_us ? ended_us - started_us : 0);
    return row;
}

void checkpoint_save_sent(struct checkpoint *checkpoint, const struct known_process *known)
{
    const struct lineage *lineage = &known->lineage;
    sqlite3_stmt *update = db_select(
        &checkpoint->db,
        "UPDATE process SET (next_seq, forwarded, skipped, blamed, sent_digest, sent_missing,"
        " held, lineage) = (?2, ?3, ?4, ?5, ?6, ?7, held OR ?8, ?9) WHERE id = ?1",
        known->id, known->next_seq, known->forwarded, known->skipped, known->blamed,
        known->sent_digest, known->sent_missing, known->held);
    if (update)
        sqlite3_bind_blob(update, 9, lineage->open, (int)(lineage->count * sizeof *lineage->open),
                          SQLITE_STATIC);
    db_first(&checkpoint->db, update);
}

void checkpoint_explain_gap(struct checkpoint *checkpoint, int64_t size)
{
    struct db *db = &checkpoint->db;
    int64_t rest = size - db_value(db, "SELECT total(" HOLE " - explained) FROM process WHERE " HOLE
                                       " > explained");
    db_run(db, "UPDATE process SET explained = " HOLE " WHERE " HOLE " > explained");

    /* Retention may have taken whole processes. Those that were seen before it did are named. */
    db_run(db, "UPDATE process SET state = 2 WHERE open AND gone");
    if (rest <= 0)
        return;

    /* Any others had a launcher that was running as the gap began, or that has been left alone. */
    db_run(db,
           "UPDATE process SET blamed = blamed + ? WHERE open AND launches"
           " AND (sent_digest != 0 OR run NOT IN (SELECT run FROM process WHERE NOT launches))",
           rest);
}
