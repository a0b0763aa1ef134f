/*
 * Why compilations missed the persistent cache. Each is set beside the most alike compilation of
 * its function in the last run of the same program that used the cache.
 */
#pragma once

#include "client/cli/table.h"

/*
 * Gives each function its `cache_misses`, and takes its `samples` away. `first` is
 * the run's first event that has a cache key, as table_copy() gives it, or NULL.
 */
int cache_misses_explain(struct reading *reading, const json_t *first, json_t *functions,
                         struct error *error);

#define CACHE_MISS_FIELDS                                                     \
    (FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_PROGRAM) | \
     FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_FLAGS) | FIELD_BIT(FIELD_FRAMEWORK_VERSION))
