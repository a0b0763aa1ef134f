/* A clustered graph, made ready to run: each cluster as steps, and the other ops as they are. */
#pragma once

#include "cluster.h"

struct program {
    const struct graph *graph;
    int stage_count;
    double values[GRAPH_MAX_NODES]; /* of each node */
    struct step steps[GRAPH_MAX_NODES];
    int stage_ends[GRAPH_MAX_NODES]; /* among the steps */
};

/* Builds the steps by the factories of the device's kernels. */
int program_compile(struct program *program, const struct graph *graph,
                    const struct xlact_device *device, struct xlact_error *error);

double program_run(struct program *program);
