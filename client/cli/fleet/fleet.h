/*
 * A fleet's ClickHouse as a source. It answers the queries that storage/scan.h does, with the same
 * rows, but has no order of storing: so no cursor, and nothing to follow.
 */
#pragma once

#include "client/cli/source/selection.h"
#include "client/cli/source/source.h"

#define FLEET_HAS_NO_ORDER \
    "a fleet has no one order of events, so it has no cursor and cannot be followed; try --since"

struct fleet;

/* Asks nothing of the server. */
int fleet_new(const char *url, struct fleet **made, struct error *error);
void fleet_free(struct fleet *fleet);

/*
 * Events come one process after another, each in its order. They come by their time if `by_time`,
 * or if the query is reversed or limited.
 */
int fleet_ask(struct fleet *fleet, const Wire__Query *query, bool by_time,
              struct consumer *consumer, struct error *error);

/* reading_narrow(). The conditions that it adds borrow from the fleet. */
int fleet_narrow(struct fleet *fleet, struct selection *selection, enum run_order order,
                 size_t count, size_t *total, struct error *error);
