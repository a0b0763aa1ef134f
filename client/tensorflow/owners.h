/*
 * Whose an auto-cluster is. TensorFlow makes a function of each cluster in a graph, under a name
 * that says nothing of the graph. This hook wraps that pass, and delivers each cluster.
 */
#pragma once

#include <stddef.h>

#include "client/tensorflow/symbols.h"

struct owned_cluster {
    const char *name;
    const char *owner; /* the function; of a session's graph, a word that names none */
    size_t index;      /* among its graph's clusters */

    /* For each input, the node that gives it and which of its outputs, as in "matmul_1_0_arg". */
    const char *const *sources;
    size_t n_inputs;
};

extern struct symbol owners_symbols[];
