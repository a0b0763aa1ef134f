/* The daemon's log, which no client may flood. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/journal.h"

/* Bounds how much one cause can make the daemon log. Starts zeroed. */
struct log_limit {
    int64_t window_end_ns;
    unsigned lines;
};

bool log_allows(struct log_limit *limit);
