/* The run that a process belongs to. The library and `xlact run` must agree on it. */
#pragma once

#include <stdint.h>

#include "proto/bounds.h"

struct run_id {
    char text[NAME_BUFFER_BYTES];
};

/* $XLACT_RUN, else the scheduler's job id, else one made from `random`. */
struct run_id run_id_find(uint64_t random);

/* The first of these variables that is set and not empty, or NULL. The list ends in NULL. */
const char *first_variable(const char *const *names);
