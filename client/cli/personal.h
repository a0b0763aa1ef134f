/* Starts the user's own daemon, which outlives the command and leaves when it has been idle. */
#pragma once

#include "base/error.h"
#include "proto/endpoint.h"

/* Returns once one answers at `endpoint`, whichever command started it. Bad settings give -EINVAL.
 */
int personal_start(struct endpoint *endpoint, int timeout_ms, struct error *error);

/* Finds a store that another host keeps in this user's home. */
bool personal_find_foreign_store(struct path *store);

#define PERSONAL_FOREIGN_STORE \
    "each host has its own store: ask on the job's host, or give its file, such as --db %s"
