/*
 * Why ops stay outside clusters. TensorFlow's compilability checker words a reason for each node
 * that it rejects, and then discards it. This hook keeps those of one graph, for the clustering
 * event that the same thread sends next.
 */
#pragma once

#include "client/lib/xlact.h"
#include "client/tensorflow/symbols.h"

struct reasons {
    struct xlact_exclusion *exclusions;
    size_t length;
};

extern struct symbol reasons_symbols[];

/* Those of the graph that this thread clustered last, once. Empty without the hook. */
struct reasons reasons_take(void);

/* For `AUTO(reasons_deinit)`. */
void reasons_deinit_at(struct reasons *reasons);
