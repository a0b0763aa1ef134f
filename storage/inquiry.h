/* A person's own SQL, which may read a store and do nothing else. Never in the daemon. */
#pragma once

#include "storage/store.h"

/* Prepares one statement, which the caller finalizes. The store is good for nothing else after. */
int inquiry_prepare(struct store *store, const char *sql, sqlite3_stmt **statement,
                    struct error *error);

/* Returns 1 for a row, or 0 at the end. */
int inquiry_step(sqlite3_stmt *statement, struct error *error);
