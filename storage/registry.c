#include "storage/registry.h"

#include <errno.h>

#include "base/hash.h"

#define USER "(SELECT uid FROM process WHERE id = ?1)"

int64_t registry_intern(struct db *db, int64_t process, const struct value *json)
{
    static const char *const attempts[] = {
        "SELECT id FROM registry WHERE uid = " USER " AND digest = ?2 AND json = ?3",
        "INSERT INTO registry (uid, digest, json) VALUES (" USER ", ?2, ?3) RETURNING id",
    };
    int64_t id = 0, digest = (int64_t)XXH3_64bits(json->text, json->length);
    for (size_t i = 0; id == 0 && i < ARRAY_LENGTH(attempts); i++) {
        sqlite3_stmt *statement = db_select(db, attempts[i], process, digest);
        if (statement)
            sqlite3_bind_text(statement, 3, json->text, (int)json->length, SQLITE_STATIC);
        id = db_first(db, statement);
    }
    return id;
}

void registry_load(struct db *db, int64_t id, struct event_view *event)
{
    sqlite3_stmt *row = db_select(db, "SELECT json FROM registry WHERE id = ?", id);
    const char *json = db_next(db, row) ? (const char *)sqlite3_column_text(row, 0) : NULL;
    if (json)
        event_set_text(event, FIELD_REGISTRY, json, strlen(json));
    else
        db_fail(db, -EBADMSG, "an event refers to a registry that is missing");
}
