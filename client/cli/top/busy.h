/*
 * When a job was compiling, with overlaps counted once, in a bounded size. It is exact up to
 * BUSY_MAX_STRETCHES separate spans. Then neighbours merge, the older the more, into stretches that
 * keep how much of them was covered but not where.
 */
#pragma once

#include "client/cli/study/spans.h"

enum {
    BUSY_MAX_STRETCHES = 2048,
};

/* Starts zeroed. The stretches are in order, and none overlaps another. */
struct busy {
    size_t length;
    struct stretch {
        struct span span;
        int64_t covered_us;
    } stretches[BUSY_MAX_STRETCHES];
};

/* Times are not negative. */
void busy_add(struct busy *busy, struct span span);
int64_t busy_within(const struct busy *busy, struct span window);
