/* Questions about users and runs, which need no event to be read. */
#pragma once

#include "proto/identity.h"
#include "proto/wire.pb-c.h"
#include "storage/store.h"

struct run {
    int64_t uid;
    struct run_id id;
    struct run_id name; /* unless it was found by id: one scheduler job may hold several names */
};

/*
 * Finds a run by its id, or the newest by its name, or the newest of all for "last". The viewer's
 * own runs come before those of others that they may see. Returns -ESRCH if there is none, and
 * -ENOTUNIQ if several others have one.
 */
int catalog_find_run(struct store *store, struct viewer viewer, const char *text, struct run *run,
                     struct error *error);

/* Those two failures. */
int catalog_refuse_run(const char *text, bool ambiguous, struct error *error);

/* Whether it has any process as running: 1, 0 or -errno. */
int catalog_has_running(struct store *store, struct error *error);

/* Fills in what the store knows. */
int catalog_status(struct store *store, struct viewer viewer, Wire__Status *status,
                   struct error *error);
