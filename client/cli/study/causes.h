/* A function's recompilations, grouped by what changed, with the values that it took. */
#pragma once

#include <jansson.h>

#include "proto/event.h"

/* `groups` is an object that starts empty. */
void causes_add(json_t *groups, const struct event_view *recompilation);

/* For those that came with no cause. */
void causes_add_unexplained(json_t *groups, struct tally tally);

/* A new array of them, each with its `text`, the costliest first. */
json_t *causes_finish(json_t *groups);
