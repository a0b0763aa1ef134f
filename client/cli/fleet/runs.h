/* Questions about a fleet's runs, as storage/catalog.h has for one store. */
#pragma once

#include "client/cli/fleet/clickhouse.h"
#include "client/cli/fleet/where.h"

/* Sets `where->run` to the one that the query names, by the rules of catalog_find_run(). */
int runs_find(struct clickhouse *server, const Wire__Query *query, struct where *where,
              struct error *error);

/*
 * Adds to `ids` those of the `count` runs that started last, each with its NUL, and counts all.
 * With `by_events`, a run needs an event that passes.
 */
int runs_list_newest(struct clickhouse *server, const struct where *where, bool by_events,
                     size_t count, struct pile *ids, size_t *total, struct error *error);
