/* Which launch of `torchrun` a process belongs to. docs/report.md gives the rule and its limits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes an id that the launch's workers and their children agree on. False outside a launch. */
bool torchrun_find_run(char *id, size_t capacity);

/* Whether this process is of a launch that may have other nodes. */
bool torchrun_has_other_nodes(void);
