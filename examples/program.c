#include "program.h"

static struct step step_of(struct program *program, int index)
{
    const struct node *node = &program->graph->nodes[index];
    return (struct step){.op = node->op,
                         .x = &program->values[node->inputs[0]],
                         .y = &program->values[node->inputs[node_arity(node) - 1]],
                         .result = &program->values[index]};
}

int program_compile(struct program *program, const struct graph *graph,
                    const struct xlact_device *device, struct xlact_error *error)
{
    program->graph = graph;
    program->stage_count = graph->nodes[graph->root].stage + 1;
    for (int i = 0; i < graph->length; i++)
        program->values[i] = graph->nodes[i].value;

    int length = 0;
    for (int stage = 0; stage < program->stage_count; stage++) {
        for (int i = 0; i < graph->length; i++) {
            const struct node *node = &graph->nodes[i];
            if (!node->is_clustered || node->stage != stage)
                continue;
            const struct xlact_kernel *kernel;
            int r = xlact_find_kernel(device->name, op_table[node->op].name, NULL, &kernel, error);
            if (r < 0)
                return r;
            program->steps[length] = step_of(program, i);
            kernel->factory(kernel, &program->steps[length++]);
        }
        program->stage_ends[stage] = length;
    }
    return 0;
}

double program_run(struct program *program)
{
    const struct graph *graph = program->graph;
    const struct step *step = program->steps;
    for (int stage = 0; stage < program->stage_count; stage++) {
        for (; step < program->steps + program->stage_ends[stage]; step++)
            *step->result = graph_round(graph, step->function(*step->x, *step->y));

        for (int i = 0; i < graph->length; i++) {
            const struct node *node = &graph->nodes[i];
            if (node->is_clustered || node->stage != stage || node_arity(node) == 0)
                continue;
            struct step interpreted = step_of(program, i);
            *interpreted.result = graph_apply(graph, node, *interpreted.x, *interpreted.y);
        }
    }
    return program->values[graph->root];
}
