/* The compilations that have started and not ended. */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/source/selection.h"

/* `pending` is an object that starts empty. It takes starts and compilations, in order. */
void pending_add(json_t *pending, const struct event_view *event);

/* A new array of the starts, the oldest first. Each has its event's fields, and `process`, its key.
 */
json_t *pending_list(json_t *pending);

/* False if the filters can let a start through without its end, which would look unfinished. */
bool pending_is_reliable(const struct selection *selection);
