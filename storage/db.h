/*
 * One SQLite connection. The first failure sticks: until db_end() reports it, every statement does
 * nothing and returns no rows. So a transaction is written straight through and checked once.
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

struct db {
    sqlite3 *handle;
    struct statement *statements;
    int failure;
    struct error error;
    bool damaged;  /* SQLite has found the file corrupt */
    bool enclosed; /* in one long transaction, which db_begin() and db_end() leave as it is */
};

/* A failure to open sticks like any other. `vfs` is NULL for the usual one. */
void db_open_through(struct db *db, const char *path, int flags, const char *vfs);

static inline void db_open(struct db *db, const char *path, int flags)
{
    db_open_through(db, path, flags, NULL);
}

void db_close(struct db *db);

/* Runs `sql`, which is some form of BEGIN. */
#define db_begin(db, sql) ((db)->enclosed ? (void)0 : db_run((db), (sql)))

/* Commits if a transaction is open and nothing failed; else rolls back and returns the failure. */
int db_end(struct db *db, struct error *error);

/* Records a failure that SQLite did not report. */
#define db_fail(db, code, ...) \
    ((void)((db)->failure || ((db)->failure = fail(&(db)->error, (code), __VA_ARGS__))))

/* Runs statements that are not worth keeping prepared. */
void db_script(struct db *db, const char *format, ...) __attribute__((format(printf, 2, 3)));

/*
 * Returns the statement with its first parameters bound, or NULL after a failure. It is prepared
 * once and found again by the address of `sql`, which must outlive the connection.
 */
sqlite3_stmt *db_bind(struct db *db, const char *sql, const int64_t *numbers, size_t count);

#define db_select(db, sql, ...)                                         \
    ({                                                                  \
        const int64_t numbers_[] = {0, __VA_ARGS__};                    \
        db_bind((db), (sql), numbers_ + 1, ARRAY_LENGTH(numbers_) - 1); \
    })

/* Steps to the next row, if there is one. */
bool db_next(struct db *db, sqlite3_stmt *statement);

/* The first column of the next row; 0 if there is none. Ends the statement. */
int64_t db_first(struct db *db, sqlite3_stmt *statement);

#define db_value(db, ...) db_first((db), db_select((db), __VA_ARGS__))
#define db_run(db, ...) ((void)db_value((db), __VA_ARGS__))

static inline int64_t db_number(sqlite3_stmt *statement, int column)
{
    return sqlite3_column_int64(statement, column);
}
