/* Remarks, grouped by warning, name and site. A group has its first message, or a storm's last. */
#pragma once

#include "client/cli/common/table.h"

/* `groups` is an object that starts empty. */
void remarks_add(json_t *groups, const struct event_view *event);

/* A new array of them, as docs/report.md describes, the most frequent first. */
json_t *remarks_finish(json_t *groups);
