/*
 * Why compilations missed the persistent cache. Each is set beside the most alike compilation of
 * its function in the last run of the same program that used the cache.
 */
#pragma once

#include "client/cli/table.h"

/* A new row that says whose run, and of what, an event is from. */
json_t *cache_misses_facts(const struct event_view *event);

/*
 * Gives each function its `cache_misses`. It takes away its `samples`, and `first_with_key`, the
 * facts of its first compilation that has a cache key.
 */
int cache_misses_explain(struct reading *reading, json_t *functions, struct error *error);
