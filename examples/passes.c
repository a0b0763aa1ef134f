#include "passes.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A rule looks at one node, and returns whether it changed the graph. */
struct rule {
    const char *name;
    bool (*rewrite)(struct graph *graph, int index);
};

static const struct node *input(const struct graph *graph, const struct node *node, int k)
{
    return &graph->nodes[node->inputs[k]];
}

static bool is_constant(const struct node *node, double value)
{
    return node->op == OP_CONST && node->value == value && !signbit(node->value) == !signbit(value);
}

static bool fold_constants(struct graph *graph, int index)
{
    struct node *node = &graph->nodes[index];
    if (node_arity(node) == 0)
        return false;
    const struct node *x = input(graph, node, 0), *y = input(graph, node, node_arity(node) - 1);
    if (x->op != OP_CONST || y->op != OP_CONST)
        return false;
    *node = (struct node){.op = OP_CONST, .value = graph_apply(graph, node, x->value, y->value)};
    return true;
}

/* x + 0 is not among them, since it is not x where x is -0. */
static bool drop_identities(struct graph *graph, int index)
{
    const struct node *node = &graph->nodes[index];
    enum opcode op = node->op;
    int same = -1;
    if (op == OP_NEG && input(graph, node, 0)->op == OP_NEG)
        same = input(graph, node, 0)->inputs[0];
    else if (op == OP_MUL && is_constant(input(graph, node, 0), 1))
        same = node->inputs[1];
    else if ((op == OP_MUL || op == OP_DIV || op == OP_POW || op == OP_SUB) &&
             is_constant(input(graph, node, 1), op == OP_SUB ? 0 : 1))
        same = node->inputs[0];
    if (same >= 0)
        graph_replace(graph, index, same);
    return same >= 0;
}

static bool expand_squares(struct graph *graph, int index)
{
    struct node *node = &graph->nodes[index];
    if (node->op != OP_POW || !is_constant(input(graph, node, 1), 2))
        return false;
    *node = (struct node){.op = OP_MUL, .inputs = {node->inputs[0], node->inputs[0]}};
    return true;
}

static bool is_duplicate(const struct node *a, const struct node *b)
{
    if (a->op == OP_CONST)
        return is_constant(b, a->value);
    return a->op == b->op && strcmp(a->variable, b->variable) == 0 &&
           a->inputs[0] == b->inputs[0] && a->inputs[1] == b->inputs[1];
}

static bool merge_duplicates(struct graph *graph, int index)
{
    for (int i = 0; i < index; i++) {
        if (is_duplicate(&graph->nodes[i], &graph->nodes[index])) {
            graph_replace(graph, index, i);
            return true;
        }
    }
    return false;
}

static int run_rule(void *context, void *module, bool *changed, struct xlact_error *error)
{
    (void)error;
    const struct rule *rule = context;
    struct graph *graph = module;
    for (int i = 0; i < graph->length; i++)
        *changed |= rule->rewrite(graph, i);
    return 0;
}

static int verify(void *context, void *module, bool *changed, struct xlact_error *error)
{
    (void)context, (void)changed;
    const struct graph *graph = module;
    if (graph->root != graph->length - 1)
        return xlact_fail(error, -EINVAL, "the root is not the last node");
    for (int i = 0; i < graph->length; i++)
        for (int k = 0; k < node_arity(&graph->nodes[i]); k++)
            if (graph->nodes[i].inputs[k] < 0 || graph->nodes[i].inputs[k] >= i)
                return xlact_fail(error, -EINVAL, "node %d comes before its input", i);
    return 0;
}

/* Adds the checker, and a pass for each rule up to one without a name. */
static int fill(struct xlact_pipeline *pipeline, struct rule *rules, struct xlact_error *error)
{
    struct xlact_pass pass = {.name = "verify", .run = verify};
    int r = xlact_pipeline_add_checker(pipeline, &pass, error);
    for (; r == 0 && rules->name; rules++) {
        pass = (struct xlact_pass){.name = rules->name, .run = run_rule, .context = rules};
        r = xlact_pipeline_add_pass(pipeline, &pass, error);
    }
    return r;
}

int optimizer_new(struct xlact_pipeline **optimizer, struct xlact_error *error)
{
    static struct rule simplifications[] = {
        {"fold-constants", fold_constants}, {"drop-identities", drop_identities}, {NULL, NULL}};
    static struct rule optimizations[] = {
        {"expand-squares", expand_squares}, {"merge-duplicates", merge_duplicates}, {NULL, NULL}};

    struct xlact_pipeline *simplify = NULL;
    int r;
    if ((r = xlact_pipeline_new("optimize", optimizer, error)) < 0 ||
        (r = xlact_pipeline_new("simplify", &simplify, error)) < 0 ||
        (r = fill(simplify, simplifications, error)) < 0 ||
        (r = xlact_pipeline_add_pipeline(*optimizer, simplify, error)) < 0) {
        xlact_pipeline_free(simplify);
        return r;
    }
    return fill(*optimizer, optimizations, error);
}

static const char *name_of(void *context, const void *module)
{
    (void)context;
    return ((const struct graph *)module)->name;
}

static void sweep(void *context, void *module)
{
    (void)context;
    graph_sweep(module);
}

static const char *dump(void *directory, const void *module, const struct xlact_dump_point *point)
{
    static char path[4096];
    static int count;
    if (!point->changed && strcmp(point->after, XLACT_PIPELINE_START) != 0)
        return NULL;
    snprintf(path, sizeof path, "%s/%03d.%s.after_%s.before_%s.txt", (const char *)directory,
             count++, point->pipeline, point->after, point->before);
    FILE *file = fopen(path, "w");
    if (file)
        graph_print(module, file);
    if (file && fclose(file) == 0)
        return path;
    fprintf(stderr, "exprc: cannot write %s: %s\n", path, strerror(errno));
    return NULL;
}

int optimizer_run(struct xlact_pipeline *optimizer, struct graph *graph, const char *dump_directory,
                  struct xlact_error *error)
{
    const struct xlact_pipeline_options options = {
        .context = (void *)dump_directory,
        .module_name = name_of,
        .cleanup = sweep,
        .dump = dump_directory ? dump : NULL,
        .keep_statistics = true,
    };
    return xlact_pipeline_run(optimizer, graph, &options, NULL, error);
}

static int print_pass(void *context, const struct xlact_pass_statistics *pass)
{
    (void)context;
    int indent = 2 * (int)pass->depth;
    printf("%*s%-*s ran %" PRId64 ", changed %" PRId64 ", %" PRId64 " us\n", indent, "",
           20 - indent, pass->name, pass->runs, pass->changes, pass->total_us);
    return 0;
}

void optimizer_print_statistics(const struct xlact_pipeline *optimizer)
{
    xlact_pipeline_statistics(optimizer, print_pass, NULL);
}
