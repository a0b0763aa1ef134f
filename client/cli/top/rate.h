/* How many things happened lately, in a fixed size. The window moves a slot at a time. */
#pragma once

#include <stdint.h>

enum {
    RATE_SLOTS = 60,
};

/* Starts zeroed. Each call gives it the same `window_us`, of at least RATE_SLOTS. */
struct rate {
    int64_t newest_slot;
    uint32_t counts[RATE_SLOTS];
};

/* Times are not negative. */
void rate_add(struct rate *rate, int64_t window_us, int64_t time_us);
int64_t rate_count(const struct rate *rate, int64_t window_us, int64_t now_us);
