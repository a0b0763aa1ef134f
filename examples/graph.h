/* The module type: one expression, as nodes that each come after their inputs. */
#pragma once

#include <stdio.h>

#include <xlact/error.h>

#include "ops.h"

enum {
    GRAPH_MAX_NODES = 1024,
};

struct node {
    enum opcode op;
    int inputs[2];
    double value; /* of a Const or a Var */
    char variable[32];
    int stage; /* how many interpreted ops it has to wait for, one after another */
    bool is_clustered;
};

struct graph {
    const char *name;
    const char *type; /* of every value: "f32" or "f64" */
    int length, root;
    struct node nodes[GRAPH_MAX_NODES];
};

static inline int node_arity(const struct node *node)
{
    return op_table[node->op].arity;
}

/* Rounds to the graph's type. */
double graph_round(const struct graph *graph, double value);

/* What the node comes to when its inputs have these values. */
double graph_apply(const struct graph *graph, const struct node *node, double x, double y);

/* Makes all that use `from` use `to`, which comes before it. */
void graph_replace(struct graph *graph, int from, int to);

/* Removes the nodes that the root does not depend on. */
void graph_sweep(struct graph *graph);

void graph_print(const struct graph *graph, FILE *out);
