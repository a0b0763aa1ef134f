/* Whether a process is recorded, and in which run. The library and `xlact run` must agree. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/bounds.h"

struct run_id {
    char text[NAME_BUFFER_BYTES];
};

/* $XLACT_RUN, else the scheduler's job id, else one made from `random`. */
struct run_id run_id_find(uint64_t random);

/* By $XLACT_DISABLE. */
bool recording_is_disabled(void);

/* The first of these variables that is set and not empty, or NULL. The list ends in NULL. */
const char *first_variable(const char *const *names);
