#include "graph.h"

#include <string.h>

double graph_round(const struct graph *graph, double value)
{
    return strcmp(graph->type, "f32") == 0 ? (float)value : value;
}

double graph_apply(const struct graph *graph, const struct node *node, double x, double y)
{
    return graph_round(graph, op_table[node->op].apply(x, y));
}

void graph_replace(struct graph *graph, int from, int to)
{
    for (int i = from + 1; i < graph->length; i++)
        for (int k = 0; k < node_arity(&graph->nodes[i]); k++)
            if (graph->nodes[i].inputs[k] == from)
                graph->nodes[i].inputs[k] = to;
    if (graph->root == from)
        graph->root = to;
}

void graph_sweep(struct graph *graph)
{
    bool is_live[GRAPH_MAX_NODES] = {false};
    is_live[graph->root] = true;
    for (int i = graph->root; i >= 0; i--)
        for (int k = 0; is_live[i] && k < node_arity(&graph->nodes[i]); k++)
            is_live[graph->nodes[i].inputs[k]] = true;

    int moved_to[GRAPH_MAX_NODES], length = 0;
    for (int i = 0; i <= graph->root; i++) {
        if (!is_live[i])
            continue;
        struct node node = graph->nodes[i];
        for (int k = 0; k < node_arity(&node); k++)
            node.inputs[k] = moved_to[node.inputs[k]];
        moved_to[i] = length;
        graph->nodes[length++] = node;
    }
    graph->length = length;
    graph->root = length - 1;
}

void graph_print(const struct graph *graph, FILE *out)
{
    for (int i = 0; i < graph->length; i++) {
        const struct node *node = &graph->nodes[i];
        fprintf(out, "%%%d = %s %s", i, graph->type, op_table[node->op].name);
        if (node->op == OP_CONST)
            fprintf(out, " %.17g", node->value);
        if (node->op == OP_VAR)
            fprintf(out, " %s", node->variable);
        for (int k = 0; k < node_arity(node); k++)
            fprintf(out, " %%%d", node->inputs[k]);
        fputc('\n', out);
    }
}
