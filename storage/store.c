#include "storage/store.h"

#include <errno.h>
#include <string.h>

#include "base/identifier.h"
#include "base/stream.h"

enum {
    APPLICATION_ID = 0x786c6163, /* "xlac" */
    READER_PATIENCE_MS = 5000,
};

static const unsigned char schema[] = {
#include "storage/schema.inc"
    '\0'};

static const struct {
    const char *name, *own_columns;
    int n_own_columns;
} tables[HOME_EVENT] = {
    [HOME_PROCESS] = {"process", "id, next_seq, state, started_us", 4},
    [HOME_SUBJECT] = {"subject",
                      "id, process, first_seq, first_us, total_count, total_compile_time_us", 6},
    [HOME_SCOPE] = {"scope", "id, process", 2},
};

static char *make_sql(enum field_home home, bool insert)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, insert ? "INSERT INTO %s (" : "SELECT ", tables[home].name);
    sqlite3_str_appendall(sql, tables[home].own_columns);
    FOR_EACH_FIELD(id, field_sets.home[home])
        sqlite3_str_appendf(sql, ", %s", fields[id].name);
    if (!insert) {
        sqlite3_str_appendf(sql, " FROM %s WHERE id BETWEEN ? AND ?", tables[home].name);
        return sqlite3_str_finish(sql);
    }

    sqlite3_str_appendall(sql, ") VALUES (?");
    for (int i = tables[home].n_own_columns + __builtin_popcountll(field_sets.home[home]); --i;)
        sqlite3_str_appendall(sql, ", ?");
    sqlite3_str_appendall(sql, ")");
    if (home == HOME_PROCESS) {
        sqlite3_str_appendall(sql, " ON CONFLICT (id) DO UPDATE SET next_seq = ?2, state = ?3");
        FOR_EACH_FIELD(id, field_sets.home[home])
            sqlite3_str_appendf(sql, ", %s = excluded.%s", fields[id].name, fields[id].name);
    }
    return sqlite3_str_finish(sql);
}

static int init(struct store *store, const char *path, struct error *error)
{
    *store = (struct store){.lock_fd = -1, .scratch_fd = -1};
    for (enum field_home home = 0; home < HOME_EVENT; home++) {
        store->select_sql[home] = make_sql(home, false);
        store->insert_sql[home] = make_sql(home, true);
        if (!store->select_sql[home] || !store->insert_sql[home])
            return fail_memory(error);
    }
    /* Being absolute also keeps SQLite from taking the name for a URI. */
    if (path_canonical(&store->path, path) < 0)
        return fail(error, -ENAMETOOLONG, "the store's path is too long: %.200s", path);
    return 0;
}

/* SQLite would close it with its last commits still in a log that the next store takes over. */
static void empty_log_if_moved(struct store *store)
{
    if (store_has_moved(store))
        sqlite3_wal_checkpoint_v2(store->db.handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
}

void store_close(struct store *store)
{
    empty_log_if_moved(store);
    if (store->added.log) {
        /* A reader can prevent this, and then the store is whole with its log. */
        sqlite3_file_control(store->db.handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){0});
        db_script(&store->db, "PRAGMA journal_mode = DELETE");
    }
    db_close(&store->db);
    afar_free(TAKE(store->afar));
    if (store->added.file)
        files_remove(store->path.text);
    if (store->added.lock)
        files_remove_lock(store->path.text);
    close_at(&store->scratch_fd);
    close_at(&store->lock_fd);
    for (enum field_home home = 0; home < HOME_EVENT; home++) {
        sqlite3_free(TAKE(store->select_sql[home]));
        sqlite3_free(TAKE(store->insert_sql[home]));
    }
}

int store_end(struct store *store, const char *doing, struct error *error)
{
    int r = db_end(&store->db, error);
    return r < 0
               ? fail(error, r, "cannot %s the store %s: %s", doing, store->path.text, error->text)
               : 0;
}

void store_claim_space(struct store *store, int64_t growth_bytes)
{
    struct db *db = &store->db;
    int64_t size_bytes = db_value(db, "PRAGMA page_count") * STORE_PAGE_BYTES;
    int64_t max_bytes = store->limits.max_size_bytes,
            reserve_bytes = store_reserve_bytes(max_bytes);
    int64_t spare_bytes = MIN(size_bytes, reserve_bytes / 16);
    sqlite3_int64 wanted_bytes =
        MIN(size_bytes + MAX(growth_bytes, spare_bytes), max_bytes - reserve_bytes * 2 / 3);
    if (!db->failure && sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_SIZE_HINT,
                                             &wanted_bytes) != SQLITE_OK)
        db_fail(db, -ENOSPC, "the disk is full, or the file may not grow");
}

void store_release_space(struct store *store)
{
    struct db *db = &store->db;
    db_run(db, "BEGIN IMMEDIATE");
    sqlite3_int64 size_bytes = db_value(db, "PRAGMA page_count") * STORE_PAGE_BYTES, file_bytes;
    sqlite3_file *file;
    if (!db->failure &&
        sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK &&
        file->pMethods->xFileSize(file, &file_bytes) == SQLITE_OK && file_bytes > size_bytes)
        file->pMethods->xTruncate(file, size_bytes);
}

bool store_has_moved(struct store *store)
{
    int moved = 0;
    if (store->db.handle)
        sqlite3_file_control(store->db.handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    /* SQLite says so for any failure of stat(), which on NFS may pass. */
    return moved && (access(store->path.text, F_OK) == 0 || errno == ENOENT);
}

int64_t store_last_id(struct store *store)
{
    return db_value(&store->db, "SELECT max(ifnull((SELECT max(id) FROM event), 0),"
                                " ifnull((SELECT max(evicted_through) FROM account), 0))");
}

static int check_header(const struct store *store, struct file_header header, struct error *error)
{
    if (header.has_tables && header.application_id != APPLICATION_ID)
        return fail(error, -EINVAL, "%s is a database, but not an xlact store", store->path.text);
    if (header.format > STORE_FORMAT)
        return fail(error, -EPROTO,
                    "the store %s has format %lld, which is newer than this xlact's format %d; "
                    "upgrade xlact, or name another store",
                    store->path.text, (long long)header.format, STORE_FORMAT);
    return 0;
}

static int read_header(struct store *store, struct file_header *header, struct error *error)
{
    struct db *db = &store->db;

    /* Without it, a damaged page can end a range early and pass for a shorter answer. */
    db_script(db, "PRAGMA cell_size_check = ON");
    *header = (struct file_header){db_value(db, "SELECT count(*) FROM sqlite_schema") > 0,
                                   db_value(db, "PRAGMA application_id"),
                                   db_value(db, "PRAGMA user_version")};
    return store_end(store, "open", error) ?: check_header(store, *header, error);
}

/* The header may have changed in the log, where only SQLite sees it. */
static int connect_to_file(struct store *store, int flags, struct file_header *header,
                           struct error *error)
{
    struct db *db = &store->db;
    db_open(db, store->path.text, flags);
    if (!db->failure) {
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
        sqlite3_busy_timeout(db->handle, READER_PATIENCE_MS);
    }
    return read_header(store, header, error);
}

static int read_id(struct store *store, struct error *error)
{
    store->id = (uint64_t)db_value(&store->db, "SELECT id FROM store");
    return store_end(store, "open", error);
}

static void create_tables(struct db *db)
{
    db_script(db,
              "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
              "PRAGMA application_id = %d; PRAGMA user_version = %d;"
              "%s INSERT INTO store VALUES (%lld); COMMIT",
              STORE_PAGE_BYTES, APPLICATION_ID, STORE_FORMAT, schema, (long long)identifier_new());
}

static int connect_for_writing(struct store *store, struct error *error)
{
    struct file_header header;
    int r = files_read_header(store->path.text, &header, error);
    r = r ?: check_header(store, header, error);
    r = r ?: connect_to_file(store, SQLITE_OPEN_READWRITE, &header, error);
    if (r == 0 && !header.has_tables)
        create_tables(&store->db);
    return r;
}

static void apply_limits(struct store *store)
{
    long long log_bytes = store_reserve_bytes(store->limits.max_size_bytes) / 8;
    db_script(&store->db, "PRAGMA synchronous = %s; PRAGMA journal_size_limit = %lld",
              store->limits.fsync ? "FULL" : "NORMAL", 2 * log_bytes);
    checkpoints_install(&store->checkpoints, store->db.handle, (int)(log_bytes / STORE_PAGE_BYTES));
}

int store_set_limits(struct store *store, struct store_limits limits, struct error *error)
{
    store->limits = limits;
    if (store->db.handle)
        apply_limits(store);
    return store_end(store, "adjust", error);
}

int64_t store_used_bytes(struct store *store)
{
    struct db *db = &store->db;
    return (db_value(db, "PRAGMA page_count") - db_value(db, "PRAGMA freelist_count")) *
           STORE_PAGE_BYTES;
}

static int open_for_writing(struct store *store, struct error *error)
{
    struct db *db = &store->db;
    int r = connect_for_writing(store, error);
    if (r < 0)
        return r;

    db_script(db,
              "PRAGMA journal_mode = WAL; PRAGMA temp_store = MEMORY;"
              "PRAGMA secure_delete = FAST; PRAGMA cache_size = -3000; PRAGMA busy_timeout = 0");
    apply_limits(store);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);

    /* SQLite acts on a hint of the size only for a file that grows in chunks. */
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){STORE_PAGE_BYTES});
    return read_id(store, error) ?: files_restrict(store->path.text, store->group, error);
}

/* It is left whole where it went, if that was anywhere. Its lock may have gone with it. */
static int let_go_of_moved(struct store *store, struct error *error)
{
    struct path directory;
    if (access(store->path.text, F_OK) == 0)
        return fail(error, -EEXIST,
                    "another file has taken the place of the store %s; restart xlactd",
                    store->path.text);
    empty_log_if_moved(store);
    if (path_parent(&directory, store->path.text) == 0 && access(directory.text, F_OK) < 0)
        dirs_make_private(directory.text);
    return files_renew_lock(store->path.text, &store->lock_fd, error);
}

int store_replace(struct store *store, struct error *error)
{
    /* After a failed attempt, the file is out of the way already. */
    bool moved = store_has_moved(store), in_place = store->db.handle && !moved;
    int r = moved ? let_go_of_moved(store, error) : 0;
    if (r < 0)
        return r;

    /* Closing must not write to it. */
    if (store->db.handle)
        sqlite3_db_config(store->db.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    db_close(&store->db);
    r = in_place ? files_set_aside(store->path.text, &store->set_aside, error) : 0;
    r = r ?: open_for_writing(store, error);
    if (r < 0) {
        db_close(&store->db);
        store->db.damaged = true;
    }
    return r;
}

int store_open(struct store *store, const char *path, struct store_limits limits, gid_t group,
               struct error *error)
{
    int r = init(store, path, error);
    if (r < 0)
        return r;
    store->limits = limits;
    store->group = group;
    store->lock_fd = files_lock(store->path.text, error);
    if (store->lock_fd < 0)
        return store->lock_fd;
    r = open_for_writing(store, error);
    return r < 0 && store->db.damaged ? store_replace(store, error) : r;
}

int store_open_readonly(struct store *store, const char *path, struct error *error)
{
    int r = init(store, path, error);
    if (r == 0 && eaccess(path, R_OK) < 0)
        r = fail(error, -errno, "cannot read the store %s: %s", path, strerror(errno));

    struct file_header header;
    r = r ?: files_check_host(store->path.text, error);
    r = r ?: connect_to_file(store, SQLITE_OPEN_READONLY, &header, error);
    if (r == 0 && !header.has_tables)
        return fail(error, -EINVAL, "%s is empty, and not an xlact store", path);
    return r ?: read_id(store, error);
}

int store_open_afar(struct store *store, const char *path, struct error *error)
{
    struct afar *afar = NULL;
    int r = init(store, path, error) ?: afar_open(store->path.text, &afar, error);
    if (r < 0) {
        afar_free(afar);
        return r;
    }
    store->afar = afar;

    /* In this mode SQLite keeps its index of the log in its own memory. */
    struct db *db = &store->db;
    db_open_through(db, store->path.text, SQLITE_OPEN_READONLY, afar_vfs(afar));
    if (!db->failure)
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    db_script(
        db,
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -500");
    struct file_header header;
    r = read_header(store, &header, error);
    if (r == 0 && !header.has_tables)
        return fail(error, -ENODATA, "%s is empty", path);
    return r == -EINVAL ? -EMEDIUMTYPE : r ?: read_id(store, error);
}

int store_open_offline(struct store *store, const char *path, struct error *error)
{
    int r = init(store, path, error);
    if (r < 0)
        return r;
    bool had_lock = files_exist(store->path.text, ".lock");
    store->limits.max_size_bytes = INT64_MAX;
    store->lock_fd = files_lock(store->path.text, error);
    if (store->lock_fd == -EBUSY)
        return fail(
            error, -EBUSY,
            "a daemon, or another import, holds the store %s; stop it, or name another store",
            path);
    if (store->lock_fd < 0)
        return store->lock_fd;
    store->added.lock = !had_lock;
    store->added.file = !files_exist(store->path.text, "");
    r = connect_for_writing(store, error);
    if (r < 0)
        return r;

    /* Readers could not get past the journal of a writer that was killed, but can past its log. */
    struct db *db = &store->db;
    store->added.log = !files_exist(store->path.text, "-wal");
    db_script(db, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 0");
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return read_id(store, error);
}

static void connect_to_scratch(void *context, const char *path)
{
    struct store *store = context;
    path_format(&store->path, "%s", path);
    db_open(&store->db, path, SQLITE_OPEN_READWRITE);
}

static int make_scratch(struct store *store, struct error *error)
{
    int r = init(store, "/", error);
    if (r < 0)
        return r;
    store->limits.max_size_bytes = INT64_MAX;
    store->scratch_fd = files_make_scratch(connect_to_scratch, store, error);
    return MIN(store->scratch_fd, 0);
}

/* SQLite then neither makes nor looks for a file beside the name that the store no longer has. */
#define STANDS_ALONE \
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF"

int store_open_scratch(struct store *store, struct error *error)
{
    int r = make_scratch(store, error);
    if (r < 0)
        return r;
    db_script(&store->db, STANDS_ALONE);
    create_tables(&store->db);
    return read_id(store, error);
}

int store_open_stream(struct store *store, struct bytes head, int in, struct error *error)
{
    enum {
        JOURNAL_VERSIONS_OFFSET = 18,
    };
    int r = make_scratch(store, error);
    if (r < 0)
        return r;

    /* It comes without a log, whatever its header says. */
    int fd = store->scratch_fd;
    if (stream_write(fd, head.data, head.size) < 0 || stream_copy(in, fd) < 0 ||
        pwrite(fd, "\1\1", 2, JOURNAL_VERSIONS_OFFSET) < 0)
        return fail(error, -errno, "cannot copy the store to %s: %s", store->path.text,
                    strerror(errno));
    path_format(&store->path, "in the stream");
    db_script(&store->db, STANDS_ALONE);
    struct file_header header;
    return read_header(store, &header, error) ?: read_id(store, error);
}
