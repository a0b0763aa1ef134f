/*
 * What describes each process, which an event's row leaves out. Those that have not been seen are
 * asked for many at a time, on a connection of their own, while the events are coming.
 */
#pragma once

#include "client/cli/fleet/answer.h"

/* It starts zeroed, but for its server. */
struct directory {
    struct clickhouse server;
    struct listing *listings, *latest;
};

void directory_deinit(struct directory *directory);

void directory_note(struct directory *directory, const struct event_view *process);

/* Adds its process's fields to an event of `answer`. It borrows them until the next call. */
int directory_describe(struct directory *directory, const struct answer *answer,
                       struct event_view *event, struct error *error);
