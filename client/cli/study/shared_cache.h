/* What every host compiled for itself, and what a persistent cache that they share would save. */
#pragma once

#include "client/cli/study/workers.h"

/* Adds the study's `shared_cache`, if it would save anything. */
void shared_cache_add(json_t *study, const struct crew *crew);
