#include "storage/inquiry.h"

#include <string.h>
#include <strings.h>

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *view)
{
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        /* These two take a library's name and a pointer. */
        return strcasecmp(second, "load_extension") == 0 ||
                       strcasecmp(second, "fts3_tokenizer") == 0
                   ? SQLITE_DENY
                   : SQLITE_OK;
    case SQLITE_PRAGMA:
        return strcasecmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE:
        /* SQLite asks this, and writes nothing, when it declares the columns of json_each(). */
        return strcmp(first, "sqlite_master") == 0 ? SQLITE_IGNORE : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static int refuse(struct error *error)
{
    return fail(error, -EPERM, "the SQL may only read: give one SELECT");
}

static int explain(sqlite3 *handle, struct error *error)
{
    const char *cause = sqlite3_errmsg(handle), *hint = "";
    if (sqlite3_errcode(handle) == SQLITE_AUTH || strstr(cause, "not authorized") ||
        strstr(cause, "cannot modify"))
        return refuse(error);
    if (strstr(cause, "no such table"))
        hint = "; the views are events, compilations, remarks, clusterings, passes and processes";
    else if (strstr(cause, "no such column"))
        hint = "; `PRAGMA table_info(events)` lists a view's columns";
    return fail(error, -EINVAL, "the SQL failed: %.500s%s", cause, hint);
}

int inquiry_prepare(struct store *store, const char *sql, sqlite3_stmt **statement,
                    struct error *error)
{
    sqlite3 *handle = store->db.handle;
    db_script(&store->db, "PRAGMA query_only = ON");
    int r = store_end(store, "read", error);
    if (r < 0)
        return r;
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_set_authorizer(handle, authorize, NULL);

    const char *rest;
    if (sqlite3_prepare_v2(handle, sql, -1, statement, &rest) != SQLITE_OK)
        return explain(handle, error);
    if (!*statement)
        return fail(error, -EINVAL, "the SQL is empty");

    /* VACUUM does not ask the authorizer. */
    if (!sqlite3_stmt_readonly(*statement) || sqlite3_column_count(*statement) == 0)
        return refuse(error);
    if (sqlite3_bind_parameter_count(*statement) > 0)
        return fail(error, -EINVAL, "the SQL has a parameter; write its value in its place");

    sqlite3_stmt *second = NULL;
    bool has_more = sqlite3_prepare_v2(handle, rest, -1, &second, NULL) != SQLITE_OK || second;
    sqlite3_finalize(second);
    return has_more
               ? fail(error, -EINVAL, "the SQL may only read, in one statement; more follows it")
               : 0;
}

int inquiry_step(sqlite3_stmt *statement, struct error *error)
{
    int result = sqlite3_step(statement);
    if (result == SQLITE_ROW || result == SQLITE_DONE)
        return result == SQLITE_ROW;
    return explain(sqlite3_db_handle(statement), error);
}
