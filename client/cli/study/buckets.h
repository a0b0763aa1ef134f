/* The few sizes to pad an axis to. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    BUCKETS_MAX = 8, /* which is also PyTorch's limit of recompilations */
};

struct buckets {
    size_t length;
    int64_t sizes[BUCKETS_MAX]; /* ascending */
};

/*
 * The fewest that add no more than a quarter to these sizes, which are ascending and distinct; but
 * at most one for every three sizes, or there would be little to gain.
 */
struct buckets buckets_choose(const int64_t *sizes, size_t count);

/* The smallest that holds `size`. A size that is left open stays so. */
int64_t buckets_fit(const struct buckets *buckets, int64_t size);
