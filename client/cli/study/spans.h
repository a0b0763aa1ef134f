/* Spans of time, of which those that overlap count once. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct span {
    int64_t start_us, end_us;
};

/* Starts zeroed. */
struct spans {
    struct span *items;
    size_t length, capacity;
};

void spans_add(struct spans *spans, struct span span);

/* Leaves what they cover of `window`, in order and with no overlap. */
void spans_settle(struct spans *spans, struct span window);

/* How much of `window` they cover. It empties them. */
int64_t spans_finish(struct spans *spans, struct span window);
