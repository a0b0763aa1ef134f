/* What a process's JIT level means for its graphs. */
#pragma once

#include "proto/event.h"

/* For a jit_level event: what goes unclustered and how to change that, or NULL if nothing does. */
const char *jit_level_hindrance(const struct event_view *event);

const char *jit_level_name(const struct event_view *event, enum field_id field);
