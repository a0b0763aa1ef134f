#include "storage/db.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"

struct statement {
    UT_hash_handle hh;
    const char *sql;
    sqlite3_stmt *prepared;
};

static void check(struct db *db, int result)
{
    int code = result & 0xff;
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return;
    db->damaged |= code == SQLITE_CORRUPT || code == SQLITE_NOTADB;

    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN
                    ? sqlite3_system_errno(db->handle) ?: errno
                    : 0;
    db_fail(db, code == SQLITE_FULL ? -ENOSPC : -EIO, "%s%s%s", sqlite3_errmsg(db->handle),
            cause ? ": " : "", cause ? strerror(cause) : "");
}

void db_open_through(struct db *db, const char *path, int flags, const char *vfs)
{
    /* Counting its allocations costs SQLite a lock for each. This is refused once it has started.
     */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    *db = (struct db){0};
    check(db, sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, vfs));
}

void db_close(struct db *db)
{
    for (struct statement *each = db->statements; each; each = each->hh.next)
        sqlite3_finalize(each->prepared);
    HASH_FREE_ALL(db->statements);
    sqlite3_close(TAKE(db->handle));
}

int db_end(struct db *db, struct error *error)
{
    if (db->enclosed)
        return db->failure ? fail(error, db->failure, "%s", db->error.text) : 0;
    for (struct statement *each = db->statements; each; each = each->hh.next)
        if (sqlite3_stmt_busy(each->prepared))
            sqlite3_reset(each->prepared);
    if (db->handle && !sqlite3_get_autocommit(db->handle))
        db_run(db, "COMMIT");
    if (!db->failure)
        return 0;

    if (db->handle && !sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    int r = db->failure;
    db->failure = 0;
    *error = db->error;
    return r;
}

void db_script(struct db *db, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        db_fail(db, -ENOMEM, "out of memory");
    if (!db->failure)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
    sqlite3_free(sql);
}

static struct statement *prepare(struct db *db, const char *sql)
{
    AUTO(free) struct statement *statement = calloc(1, sizeof *statement);
    if (!statement) {
        db_fail(db, -ENOMEM, "out of memory");
        return NULL;
    }
    check(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                 &statement->prepared, NULL));
    if (db->failure)
        return NULL;
    statement->sql = sql;
    HASH_ADD_PTR(db->statements, sql, statement);
    return TAKE(statement);
}

sqlite3_stmt *db_bind(struct db *db, const char *sql, const int64_t *numbers, size_t count)
{
    if (!db->handle)
        db_fail(db, -EIO, "it is not open");
    if (db->failure)
        return NULL;
    struct statement *statement;
    HASH_FIND_PTR(db->statements, &sql, statement);
    statement = statement ?: prepare(db, sql);
    if (!statement)
        return NULL;

    sqlite3_reset(statement->prepared);
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_int64(statement->prepared, (int)i + 1, numbers[i]);
    return statement->prepared;
}

bool db_next(struct db *db, sqlite3_stmt *statement)
{
    if (db->failure)
        return false;
    int result = sqlite3_step(statement);
    if (result != SQLITE_ROW)
        check(db, result);
    return result == SQLITE_ROW;
}

int64_t db_first(struct db *db, sqlite3_stmt *statement)
{
    int64_t value = db_next(db, statement) ? db_number(statement, 0) : 0;
    sqlite3_reset(statement);
    return value;
}
