/*
 * Another host's spool files, as a scratch store. They stay where they are, for that host's daemon
 * to store, and what its store already has of them is left out.
 */
#pragma once

#include "storage/neighbours.h"

/* `kept` is that host's store, or NULL. A damaged file counts as far as it can be read. */
int spooled_open(struct store *store, const struct neighbours *neighbours,
                 const struct host_tag *tag, struct store *kept, struct error *error);

/* Whether it has this process, and so knows better than `kept` how that ended. */
bool spooled_has(struct store *store, const struct event_view *process);

/* Whether it has this event, which `kept` has then gained since. */
bool spooled_has_event(struct store *store, const struct event_view *event);
