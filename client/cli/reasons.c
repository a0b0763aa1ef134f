#include "client/cli/reasons.h"

#include <string.h>

#include "client/cli/common/jit_level.h"
#include "proto/xla.pb-c.h"

enum {
    PROCESSES_PER_QUERY = FILTER_MAX_CONDITIONS - KIND_COUNT,
};

static json_t *part_of(json_t *process, const char *key)
{
    if (!json_object_get(process, key))
        json_object_set_new(process, key, json_object());
    return json_object_get(process, key);
}

bool reasons_is_plumbing(const char *op)
{
    static const char *const ops[] = {"NoOp",          "_Arg",        "_Retval", "_DeviceArg",
                                      "_DeviceRetval", "_EagerConst", "_Send",   "_Recv"};
    for (size_t i = 0; i < ARRAY_LENGTH(ops); i++)
        if (strcmp(op, ops[i]) == 0)
            return true;
    return false;
}

/* The same for two histograms of the same ops, whatever their order and their plumbing. */
static char *signature_of(const json_t *histogram)
{
    AUTO(json_decref) json_t *counts = json_object();
    size_t i;
    json_t *entry;
    json_array_foreach(histogram, i, entry)
        if (!reasons_is_plumbing(table_text(entry, "op")))
            table_add(counts, table_text(entry, "op"), table_number(entry, "count"));
    return json_dumps(counts, JSON_COMPACT | JSON_SORT_KEYS);
}

void reasons_take_cluster(json_t *process, const json_t *cluster)
{
    AUTO(free) char *signature = signature_of(json_object_get(cluster, "op_histogram"));
    json_object_set(part_of(process, "clusters"), signature, json_object_get(cluster, "name"));
}

void reasons_take_graph(json_t *process, const struct event_view *event, const json_t *histogram)
{
    json_t *left_out = part_of(process, "left_out"), *entry;
    AUTO(json_decref) json_t *unexplained = json_object();
    AUTO(json_decref) json_t *exclusions = table_parse(event, FIELD_EXCLUSIONS);
    size_t i;
    json_array_foreach(histogram, i, entry)
        table_add(unexplained, table_text(entry, "op"), MAX(table_number(entry, "count"), 0));

    json_array_foreach(exclusions, i, entry) {
        const char *op = table_text(entry, "op");
        int64_t count = MIN(table_number(entry, "count"), table_number(unexplained, op));
        if (count <= 0)
            continue;
        table_add(unexplained, op, -count);
        table_add(table_row(left_out, "op", op, "reason", table_text(entry, "reason"), NULL),
                  "nodes", count);
    }

    /* A cluster that cannot be compiled comes round again, as a graph with no cluster. */
    bool clustered = event_number(event, FIELD_CLUSTER_COUNT);
    AUTO(free) char *signature = signature_of(histogram);
    const char *twin = clustered ? "" : table_text(part_of(process, "clusters"), signature), *op;
    json_object_foreach(unexplained, op, entry)
        if (json_integer_value(entry) > 0)
            table_add(table_row(left_out, "op", op, "level",
                                clustered ? "" : jit_level_name(event, FIELD_GLOBAL_JIT_LEVEL),
                                "twin", twin, NULL),
                      "nodes", json_integer_value(entry));
}

struct context {
    json_t *processes;
    json_t *registries; /* by their text, since most are the same */
};

/* From each op to whether it has a kernel. */
static json_t *index_of(json_t *registries, const struct event_view *event)
{
    json_t *index = part_of(registries, event_text(event, FIELD_REGISTRY)), *op;
    AUTO(json_decref)
    json_t *registry = json_object_size(index) ? NULL : table_parse(event, FIELD_REGISTRY);
    size_t i;
    json_array_foreach(json_object_get(registry, "ops"), i, op)
        json_object_set_new(index, table_text(op, "name"),
                            json_boolean(json_array_size(json_object_get(op, "kernels"))));
    return index;
}

/* A graph has the level that was configured for it, or one of those that then held. */
static void take_jit_level(json_t *process, const struct event_view *event)
{
    const field_set levels = FIELD_BIT(FIELD_GLOBAL_JIT_LEVEL) |
                             FIELD_BIT(FIELD_GENERAL_JIT_LEVEL) |
                             FIELD_BIT(FIELD_SINGLE_GPU_JIT_LEVEL);
    FOR_EACH_FIELD(id, levels)
        table_mention(part_of(process, "hindrances"), jit_level_name(event, id),
                      jit_level_hindrance(event) ?: "");
}

/* "" unless all that the process said of that level agrees. */
static const char *hindrance_at(const json_t *process, const char *level)
{
    const json_t *said = json_object_get(json_object_get(process, "hindrances"), level);
    return json_array_size(said) == 1 ? json_string_value(json_array_get(said, 0)) : "";
}

static void take_context(void *argument, const struct event_view *event)
{
    const struct context *context = argument;
    json_t *process = table_process(context->processes, event);
    int64_t kind = event_number(event, FIELD_KIND);
    const char *warning = field_choice(FIELD_WARNING, event_number(event, FIELD_WARNING));
    if (kind == KIND_REGISTRY)
        json_object_set(process, "registry", index_of(context->registries, event));
    else if (kind == KIND_JIT_LEVEL)
        take_jit_level(process, event);
    else if (warning)
        table_mention(
            part_of(process, "remarks"),
            event_text(event, event_has(event, FIELD_NAME) ? FIELD_NAME : FIELD_DEBUG_INFORMATION),
            warning);
}

/* The user's filters chose graphs, and would hide what else their processes said. */
static int ask_for_context(struct reading *reading, json_t *processes, struct error *error)
{
    const unsigned kinds = 1u << KIND_REMARK | 1u << KIND_REGISTRY | 1u << KIND_JIT_LEVEL;
    AUTO(json_decref) json_t *registries = json_object();
    AUTO(json_decref) json_t *all = table_sorted(processes, "");
    static struct selection selection;
    int r = 0;
    for (size_t i = 0; r == 0 && i < json_array_size(all);) {
        selection_init(&selection);
        for (size_t end = MIN(i + PROCESSES_PER_QUERY, json_array_size(all)); r == 0 && i < end;
             i++)
            r = selection_add(&selection, FIELD_PRODUCER, WIRE__CONDITION__TEST__EQUAL,
                              table_text(json_array_get(all, i), "producer"), error);
        r = r
                ?: reading_fold(reading, &selection, kinds, take_context,
                                &(struct context){processes, registries}, error);
    }
    return r;
}

static const json_t *remarks_on(const json_t *process, const char *name)
{
    return json_object_get(json_object_get(process, "remarks"), name);
}

static bool has_remark(const json_t *remarks, Xla__Remark__Warning warning)
{
    size_t i;
    json_t *each;
    json_array_foreach(remarks, i, each)
        if (strcmp(json_string_value(each) ?: "", field_choice(FIELD_WARNING, warning)) == 0)
            return true;
    return false;
}

struct reason {
    const char *text, *source;
};

static struct reason find_reason(const json_t *process, const json_t *entry)
{
    const char *op = table_text(entry, "op"),
               *hindrance = hindrance_at(process, table_text(entry, "level"));
    const json_t *registry = json_object_get(process, "registry");
    const json_t *remarks = remarks_on(process, op);
    const json_t *of_twin =
        *table_text(entry, "twin") ? remarks_on(process, table_text(entry, "twin")) : NULL;
    if (reasons_is_plumbing(op))
        return (struct reason){"it only connects the graph", "op"};
    if (*table_text(entry, "reason"))
        return (struct reason){table_text(entry, "reason"), "compiler"};
    if (has_remark(remarks, XLA__REMARK__WARNING__INACCURATE_OPERATION))
        return (struct reason){"it would be less accurate if compiled", "remark"};
    if (has_remark(remarks, XLA__REMARK__WARNING__SLOW_OPERATION))
        return (struct reason){"it would be slower if compiled", "remark"};
    if (registry && !json_is_true(json_object_get(registry, op)))
        return (struct reason){"the registry has no kernel for it", "registry"};
    if (has_remark(of_twin, XLA__REMARK__WARNING__UNIMPLEMENTED_OPERATION))
        return (struct reason){"its cluster has an unimplemented op", "remark"};
    if (has_remark(of_twin, XLA__REMARK__WARNING__MEGAMORPHIC_FUNCTION))
        return (struct reason){"its cluster was recompiled too often", "remark"};
    if (*hindrance)
        return (struct reason){hindrance, "jit_level"};
    return (struct reason){"the compiler gave no reason", "none"};
}

void reasons_add_remarks(json_t *row, const json_t *process)
{
    size_t i;
    json_t *each;
    json_array_foreach(remarks_on(process, table_text(row, "name")), i, each)
        table_mention(row, "remarks", json_string_value(each) ?: "");
}

static void add_row(json_t *rows, const json_t *process, const json_t *entry)
{
    const char *op = table_text(entry, "op");
    const json_t *registry = json_object_get(process, "registry");
    struct reason reason = find_reason(process, entry);

    json_t *row = table_row(rows, "row", "left_out", "name", op, "reason", reason.text, "source",
                            reason.source, NULL);
    table_add(row, "nodes", table_number(entry, "nodes"));
    if (registry)
        json_object_set_new(row, "has_kernel",
                            json_boolean(json_is_true(json_object_get(registry, op))));
    reasons_add_remarks(row, process);
}

int reasons_join(struct reading *reading, json_t *processes, json_t *rows, struct error *error)
{
    int r = ask_for_context(reading, processes, error);
    const char *key, *other_key;
    json_t *process, *entry;
    json_object_foreach(processes, key, process)
        json_object_foreach(json_object_get(process, "left_out"), other_key, entry)
            add_row(rows, process, entry);
    return r;
}
