#include "cluster.h"

#include <errno.h>
#include <stdlib.h>

#include <xlact/jit_level.h>

enum reason {
    CLUSTERED,
    JIT_IS_OFF,
    NO_KERNEL,
    WRONG_TYPE,
    NOT_CONSTANT,
    SLOW,
    ALONE,
    REASON_COUNT,
};

static const struct {
    const char *text;
    enum xlact_warning warning;
} reasons[REASON_COUNT] = {
    [JIT_IS_OFF] = {"auto-clustering is off on this device", XLACT_NONE},
    [NO_KERNEL] = {"it has no kernel on this device", XLACT_UNIMPLEMENTED_OPERATION},
    [WRONG_TYPE] = {"its kernel does not take this type", XLACT_UNIMPLEMENTED_OPERATION},
    [NOT_CONSTANT] = {"an input that must be constant is not", XLACT_NONE},
    [SLOW] = {"it is slow when compiled", XLACT_SLOW_OPERATION},
    [ALONE] = {"a cluster of one op needs JIT level 2", XLACT_NONE},
};

/* What the summary is made from, and what it points to. */
struct tally {
    int32_t left_out[OP_COUNT][REASON_COUNT];
    struct xlact_exclusion exclusions[OP_COUNT * REASON_COUNT];
    struct xlact_op_count unclustered[OP_COUNT];
    struct xlact_cluster clusters[GRAPH_MAX_NODES];
    struct {
        int32_t size, ops[OP_COUNT];
        char name[32];
        struct xlact_op_count histogram[OP_COUNT];
    } stages[GRAPH_MAX_NODES];
};

/* Returns an enum reason, or -errno. */
static int judge(const struct graph *graph, const struct node *node,
                 const struct xlact_device *device, struct xlact_error *error)
{
    const struct op *op = &op_table[node->op];
    const struct xlact_kernel *kernel;
    int r = xlact_find_kernel(device->name, op->name, NULL, &kernel, error);
    if (r < 0)
        return r == -ENOENT ? NO_KERNEL : r;
    if (!xlact_kernel_accepts(kernel, "T", graph->type))
        return WRONG_TYPE;

    static const struct xlact_input inputs[] = {{"x", 1}, {"y", 1}};
    const struct xlact_node shape = {
        .op = op->name, .inputs = inputs, .inputs_length = (size_t)op->arity};
    size_t constants[2], length;
    r = xlact_constant_operands(&shape, constants, 2, &length, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < length; i++)
        if (graph->nodes[node->inputs[constants[i]]].op != OP_CONST)
            return NOT_CONSTANT;
    return op->is_slow && !device->cluster_slow_ops ? SLOW : CLUSTERED;
}

static int stage_of(const struct graph *graph, const struct node *node)
{
    int stage = 0;
    for (int k = 0; k < node_arity(node); k++) {
        const struct node *input = &graph->nodes[node->inputs[k]];
        int ready = input->stage + (node_arity(input) > 0 && !input->is_clustered);
        stage = ready > stage ? ready : stage;
    }
    return stage;
}

static int mark(struct graph *graph, const struct xlact_device *device, enum xlact_jit_level level,
                struct tally *tally, struct xlact_error *error)
{
    bool is_on = device->autoclustering == XLACT_ALWAYS ||
                 (device->autoclustering == XLACT_IF_ENABLED_GLOBALLY && level >= XLACT_JIT_ON_1);
    for (struct node *node = graph->nodes; node < graph->nodes + graph->length; node++) {
        if (node_arity(node) == 0)
            continue;
        int reason = is_on ? judge(graph, node, device, error) : JIT_IS_OFF;
        if (reason < 0)
            return reason;
        node->stage = stage_of(graph, node);
        node->is_clustered = reason == CLUSTERED;
        tally->stages[node->stage].size += node->is_clustered;
        tally->left_out[node->op][reason] += !node->is_clustered;
    }

    for (struct node *node = graph->nodes; node < graph->nodes + graph->length; node++) {
        if (node->is_clustered && level < XLACT_JIT_ON_2 && tally->stages[node->stage].size == 1) {
            node->is_clustered = false;
            tally->stages[node->stage].size = 0;
            tally->left_out[node->op][ALONE]++;
        }
        tally->stages[node->stage].ops[node->op] += node->is_clustered;
    }
    return 0;
}

static size_t fill_histogram(struct xlact_op_count *histogram, const int32_t counts[OP_COUNT])
{
    size_t length = 0;
    for (enum opcode op = 0; op < OP_COUNT; op++)
        if (counts[op] > 0)
            histogram[length++] = (struct xlact_op_count){op_table[op].name, counts[op]};
    return length;
}

static void add_clusters(struct xlact_clustering *summary, struct tally *tally)
{
    summary->clusters = tally->clusters;
    for (int i = 0; i < GRAPH_MAX_NODES; i++) {
        if (tally->stages[i].size == 0)
            continue;
        snprintf(tally->stages[i].name, sizeof tally->stages[i].name, "cluster_%zu",
                 summary->clusters_length);
        tally->clusters[summary->clusters_length++] = (struct xlact_cluster){
            tally->stages[i].name, tally->stages[i].size, tally->stages[i].histogram,
            fill_histogram(tally->stages[i].histogram, tally->stages[i].ops)};
        summary->clustered_node_count += tally->stages[i].size;
    }
}

static void add_exclusions(struct xlact_clustering *summary, struct tally *tally)
{
    int32_t counts[OP_COUNT] = {0};
    for (enum opcode op = 0; op < OP_COUNT; op++) {
        for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
            int32_t count = tally->left_out[op][reason];
            if (count == 0)
                continue;
            counts[op] += count;
            tally->exclusions[summary->exclusions_length++] =
                (struct xlact_exclusion){op_table[op].name, reasons[reason].text, count};
            if (reasons[reason].warning != XLACT_NONE)
                xlact_broadcast_remark(
                    &(struct xlact_remark){.warning = reasons[reason].warning,
                                           .debug_information = op_table[op].name,
                                           .name = summary->name});
        }
        summary->unclustered_node_count += counts[op];
    }
    summary->exclusions = tally->exclusions;
    summary->unclustered_op_histogram = tally->unclustered;
    summary->unclustered_op_histogram_length = fill_histogram(tally->unclustered, counts);
}

int cluster(struct graph *graph, const struct xlact_device *device, enum xlact_jit_level configured,
            struct xlact_error *error)
{
    XLACT_SCOPED_ANNOTATION("cluster");
    struct xlact_jit_levels levels;
    int r = xlact_get_jit_levels(configured, &levels, error);
    if (r < 0)
        return r;
    struct tally *tally = calloc(1, sizeof *tally);
    if (!tally)
        return xlact_fail(error, -ENOMEM, "out of memory");

    r = mark(graph, device, levels.general, tally, error);
    if (r == 0) {
        struct xlact_clustering summary = {.name = graph->name,
                                           .global_jit_level = levels.general,
                                           .cpu_global_jit_enabled = device->autoclustering !=
                                                                     XLACT_IF_EXPLICITLY_REQUESTED};
        add_clusters(&summary, tally);
        add_exclusions(&summary, tally);
        xlact_broadcast_clustering(&summary);
    }
    free(tally);
    return r;
}
