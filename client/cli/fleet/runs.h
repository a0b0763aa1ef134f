/* Questions about a fleet's runs, as storage/catalog.h has for one store. */
#pragma once

#include "client/cli/fleet/clickhouse.h"
#include "client/cli/fleet/where.h"
#include "client/cli/source/selection.h"

/* Sets `where->run` to the one that the query names, by the rules of catalog_find_run(). */
int runs_find(struct clickhouse *server, const Wire__Query *query, struct where *where,
              struct error *error);

/* With `by_events`, these take only the runs that have an event that passes. */

/* Adds the ids of the first `count`, each with its NUL. */
int runs_list(struct clickhouse *server, const struct where *where, bool by_events,
              enum run_order order, size_t count, struct pile *ids, struct error *error);

int runs_count(struct clickhouse *server, const struct where *where, bool by_events, size_t *count,
               struct error *error);
