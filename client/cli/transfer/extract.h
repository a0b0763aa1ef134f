/* A selection as a store of its own, and the options by which `sql` and `export` make one. */
#pragma once

#include "client/cli/reading.h"

extern const struct flag extract_flags[];

/* Whether an argument is FIELD=VALUE or FIELD!=VALUE, be the field known or not. */
bool extract_is_filter(const char *argument);

/* The reading's query, with -n applied. It points into `last`. */
Wire__Query extract_query(const struct reading *reading, Wire__Limit *last);

/* Opens a scratch store with the reading's processes and events, which keep their ids. */
int extract_make(struct reading *reading, struct store *store, struct error *error);

/* Adds those events that say that a process's compilations went unrecorded, whatever the filter. */
int extract_add_doubts(struct reading *reading, struct store *store, struct error *error);
