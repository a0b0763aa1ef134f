/* Which launch of `torchrun` a process belongs to. docs/report.md gives the rule and its limits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    TORCHRUN_DATED_ID_BYTES = 24,
};

/* Writes an id that the launch's workers and their children agree on. False outside a launch. */
bool torchrun_find_run(char *id, size_t capacity);

/* The id that a launch would have had `minutes` later. False if it is not one that has a minute. */
bool torchrun_shift_id(const char *id, int minutes, char shifted[static TORCHRUN_DATED_ID_BYTES]);

/* Whether this process is of a launch that may have other nodes. */
bool torchrun_has_other_nodes(void);
