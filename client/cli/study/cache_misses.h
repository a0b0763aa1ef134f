/*
 * Why compilations missed the persistent cache. Each is set beside the most alike compilation of
 * its function in the last run of the same program that used the cache.
 */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/reading.h"

/* What a miss is known by. */
#define CACHE_MISS_FIELDS \
    (FIELD_BIT(FIELD_SIGNATURE) | FIELD_BIT(FIELD_CACHE_KEY) | FIELD_BIT(FIELD_NOT_CACHED))

/* A new row that says whose run, and of what, an event is from. */
json_t *cache_misses_facts(const struct event_view *event);

/*
 * Gives each function its `cache_misses`. It takes away its `misses`, each with those fields, a
 * `count` and a `compile_time_us`; and `first_with_key`, the facts of its first compilation that
 * has a cache key.
 */
int cache_misses_explain(struct reading *reading, json_t *functions, struct error *error);
