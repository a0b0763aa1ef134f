/*
 * Clustering: which ops are compiled, and which are left to the interpreter. The compiled ops of
 * one stage are a cluster, so no path leaves a cluster and comes back to it.
 */
#pragma once

#include <xlact/registry.h>

#include "graph.h"

/* Marks the nodes, and broadcasts a summary, with a remark for what the user could change. */
int cluster(struct graph *graph, const struct xlact_device *device, enum xlact_jit_level configured,
            struct xlact_error *error);
