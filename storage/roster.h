/*
 * Processes as rows of a scan, with or without events. The filter's conditions on processes apply,
 * and its times let through those that were alive between them.
 */
#pragma once

#include "storage/survey.h"

/* The ids between which they all lie. */
struct id_range roster_ids(struct lookup *lookup);

/* Each row's first column is the process's id. */
sqlite3_stmt *roster_select(struct lookup *lookup, struct id_range ids, bool backward);

/* Returns the process if it is wanted, and then sets the fields that only such a row has. */
const struct entry *roster_take(struct lookup *lookup, sqlite3_stmt *id, struct event_view *event);
