/* The fleet's two tables, `events` and `processes`. docs/fleet.md describes them. */
#pragma once

#include "client/cli/fleet/clickhouse.h"

/* Creates what is missing. Any number of hosts may do so at once. `cluster` may be NULL. */
int schema_ensure(struct clickhouse *server, const char *cluster, struct error *error);
