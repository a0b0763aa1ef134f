/*
 * Why ops stayed outside every cluster. The compiler's own word comes first. Failing that, what the
 * same process said elsewhere stands in: its remarks, its JIT level and its registry.
 */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/reading.h"

/* Whether a framework adds this op to every graph, to pass values in and out and to order it. */
bool reasons_is_plumbing(const char *op);

/* These note a clustering event's clusters and its other nodes in a row of table_process(). */
void reasons_take_cluster(json_t *process, const json_t *cluster);
void reasons_take_graph(json_t *process, const struct event_view *event, const json_t *histogram);

/* Asks for the rest of what those processes said, and fills `rows` with one for each op and reason.
 */
int reasons_join(struct reading *reading, json_t *processes, json_t *rows, struct error *error);

/* After the join: lists in a row the warnings that its process gave under the row's name. */
void reasons_add_remarks(json_t *row, const json_t *process);
