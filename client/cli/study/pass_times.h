/*
 * Time by pass. A pass's own time is its duration less that of the passes inside it, so own times
 * add up without counting a nested pipeline twice, whichever of the events the filters let through.
 */
#pragma once

#include "client/cli/common/table.h"

/* Adds to the row of its name and pipeline. False for an event that is no pass. */
bool pass_times_add(json_t *rows, const struct event_view *pass);

/* A new array of the rows, the most own time first, and else by pipeline and name. */
json_t *pass_times_sorted(json_t *rows);
