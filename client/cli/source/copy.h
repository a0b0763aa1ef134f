/* Copies the answer to a query, from a daemon or a store, into an intake. */
#pragma once

#include "client/cli/source/source.h"
#include "storage/intake.h"

struct origin {
    source_asker *ask;
    void *context;
    bool has_cursor;
    Wire__Cursor cursor; /* after the last event that was copied */
};

struct origin origin_of_store(struct store *store);

/* The processes that the query selects, as they are now. */
int copy_processes(struct intake *intake, struct origin *origin, const Wire__Query *query,
                   struct error *error);

/* Those, and its events of every kind. */
int copy_all(struct intake *intake, struct origin *origin, const Wire__Query *query,
             struct error *error);
