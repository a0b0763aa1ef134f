/*
 * The workers that the others may have waited for. The rule reads lengths of time, and never one
 * host's clock against another's. docs/report.md states it.
 */
#pragma once

#include "client/cli/study/workers.h"

/* Adds the study's `stragglers`, the worst first, and what is typical to its `spread`. */
void stragglers_add(json_t *study, const struct crew *crew);
