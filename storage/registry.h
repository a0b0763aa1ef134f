/*
 * Registries are large and nearly always the same, so a user's identical ones share one row. It is
 * charged to that user, and leaves with the last subject that refers to it. Failures stick to `db`.
 */
#pragma once

#include "proto/event.h"
#include "storage/db.h"

/* The id of this JSON among those of the process's user, added if it is new. */
int64_t registry_intern(struct db *db, int64_t process, const struct value *json);

/* Sets the event's field, which then borrows from `db` until the next call. */
void registry_load(struct db *db, int64_t id, struct event_view *event);
