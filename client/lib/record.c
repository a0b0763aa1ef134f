#include "client/lib/record.h"

#include <errno.h>

enum {
    NUMBERS_BYTES = 96, /* the header, time, tags, lengths and numbers of any event */
    ENTRY_BYTES = 20,   /* the same of one entry in a summary */
};

static ProtobufCBinaryData measured(struct record *record, const char *text, size_t limit)
{
    ProtobufCBinaryData field = frame_text(text, limit);
    record->bound_bytes += field.len;
    return field;
}

static inline void record_start(struct record *record, enum record_kind kind, const char *name,
                                const char *site)
{
    record->kind = kind;
    record->details = (Wire__Details)WIRE__DETAILS__INIT;
    record->bound_bytes = NUMBERS_BYTES;
    record->details.name = measured(record, name, NAME_MAX_BYTES);
    record->details.site = measured(record, site, NAME_MAX_BYTES);
}

void record_compilation(struct record *record, const struct xlact_compilation *compilation)
{
    /* A single name travels in XLA's own message, and most events then need no details. */
    bool two_names = compilation->cluster_name && *compilation->cluster_name;
    record_start(record, RECORD_COMPILATION, two_names ? compilation->name : NULL,
                 compilation->site);
    record->compilation.event = compilation;
    record->compilation.cluster_name =
        measured(record, two_names ? compilation->cluster_name : compilation->name, NAME_MAX_BYTES);
}

void record_explanation(struct record *record, const Compiler__Explanation *explanation,
                        const char *error)
{
    record->details.error = measured(record, error, MESSAGE_MAX_BYTES);
    record->details.explanation = (Compiler__Explanation *)explanation;
    record->bound_bytes += frame_bound(&explanation->base);
}

void record_compilation_start(struct record *record, const struct xlact_compilation_start *start)
{
    record_start(record, RECORD_START, start->name, start->site);
    record->empty = frame_empty;
}

void record_remark(struct record *record, const struct xlact_remark *remark)
{
    record_start(record, RECORD_REMARK, remark->name, remark->site);
    record->remark = (Xla__Remark)XLA__REMARK__INIT;
    record->remark.warning = remark->warning;
    record->remark.debug_information =
        measured(record, remark->debug_information, MESSAGE_MAX_BYTES);
}

void record_pass(struct record *record, const struct xlact_pass_event *pass)
{
    record_start(record, RECORD_PASS, pass->name, NULL);
    record->details.error = measured(record, pass->error, MESSAGE_MAX_BYTES);
    Compiler__Pass *message = &record->pass;
    *message = (Compiler__Pass)COMPILER__PASS__INIT;
    message->pipeline = measured(record, pass->pipeline, NAME_MAX_BYTES);
    message->module = measured(record, pass->module, NAME_MAX_BYTES);
    message->dump = measured(record, pass->dump, ANNOTATION_MAX_BYTES);
    message->duration_us = pass->duration_us;
    message->nested_us = pass->nested_us;
    message->changed = pass->changed;
}

void record_jit_level(struct record *record, const struct xlact_jit_level_event *level)
{
    record_start(record, RECORD_JIT_LEVEL, NULL, NULL);
    record->jit_level = (Compiler__JitLevel)COMPILER__JIT_LEVEL__INIT;
    record->jit_level.configured = level->configured;
    record->jit_level.single_gpu = level->single_gpu;
    record->jit_level.general = level->general;
    record->jit_level.cpu_needs_opt_in = level->cpu_needs_opt_in;
}

void record_hook(struct record *record, const struct xlact_hook_event *hook)
{
    record_start(record, RECORD_HOOK, hook->name, NULL);
    record->details.error = measured(record, hook->error, MESSAGE_MAX_BYTES);
    record->empty = frame_empty;
}

void record_registry(struct record *record, const Compiler__Registry *registry)
{
    record_start(record, RECORD_REGISTRY, NULL, NULL);
    record->bound_bytes = registry ? NUMBERS_BYTES + frame_bound(&registry->base) : SIZE_MAX;
    if (registry)
        record->registry = *registry;
}

/* Takes `count` entries from what a summary may have. Refusal reads none of them. */
static int admit_entries(const void *array, size_t count, size_t *entries_left)
{
    if (count > 0 && !array)
        return -EINVAL;
    if (count > *entries_left)
        return -E2BIG;
    *entries_left -= count;
    return 0;
}

static int measure_histogram(struct record *record, const struct xlact_op_count *ops, size_t count,
                             size_t *entries_left)
{
    int r = admit_entries(ops, count, entries_left);
    for (size_t i = 0; r == 0 && i < count; i++)
        record->bound_bytes += ENTRY_BYTES + frame_text(ops[i].op, NAME_MAX_BYTES).len;
    return r;
}

static Compiler__Exclusion exclusion_message(const struct xlact_exclusion *exclusion)
{
    Compiler__Exclusion message = COMPILER__EXCLUSION__INIT;
    message.op = frame_text(exclusion->op, NAME_MAX_BYTES);
    message.reason = frame_text(exclusion->reason, NAME_MAX_BYTES);
    message.count = exclusion->count;
    return message;
}

int record_clustering(struct record *record, const struct xlact_clustering *clustering)
{
    record_start(record, RECORD_CLUSTERING, clustering->name, clustering->site);
    record->clustering = clustering;

    size_t entries_left = SUMMARY_MAX_ENTRIES;
    int r = admit_entries(clustering->clusters, clustering->clusters_length, &entries_left);
    for (size_t i = 0; r == 0 && i < clustering->clusters_length; i++) {
        const struct xlact_cluster *cluster = &clustering->clusters[i];
        record->bound_bytes += ENTRY_BYTES + frame_text(cluster->name, NAME_MAX_BYTES).len;
        r = measure_histogram(record, cluster->op_histogram, cluster->op_histogram_length,
                              &entries_left);
    }
    if (r == 0)
        r = measure_histogram(record, clustering->unclustered_op_histogram,
                              clustering->unclustered_op_histogram_length, &entries_left);
    r = r ?: admit_entries(clustering->exclusions, clustering->exclusions_length, &entries_left);
    for (size_t i = 0; r == 0 && i < clustering->exclusions_length; i++) {
        Compiler__Exclusion entry = exclusion_message(&clustering->exclusions[i]);
        record->bound_bytes += ENTRY_BYTES + entry.op.len + entry.reason.len;
    }
    if (r == -E2BIG)
        record->bound_bytes = SIZE_MAX;
    return r == -EINVAL ? r : 0;
}

static uint8_t *pack_histogram(uint8_t *out, unsigned field, const struct xlact_op_count *ops,
                               size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Xla__OpAndCount entry = XLA__OP_AND_COUNT__INIT;
        entry.op = frame_text(ops[i].op, NAME_MAX_BYTES);
        entry.count = ops[i].count;
        out = frame_put_nested(out, field, &entry.base);
    }
    return out;
}

static uint8_t *pack_cluster(uint8_t *out, const struct xlact_cluster *cluster)
{
    Xla__Cluster head = XLA__CLUSTER__INIT;
    head.name = frame_text(cluster->name, NAME_MAX_BYTES);
    head.size = cluster->size;

    uint8_t *content = frame_open(out, SUMMARY_CLUSTERS);
    out = frame_put_fields(content, &head.base);
    out = pack_histogram(out, CLUSTER_OPS, cluster->op_histogram, cluster->op_histogram_length);
    return frame_close(content, out);
}

static uint8_t *pack_summary(uint8_t *out, const struct xlact_clustering *clustering)
{
    Xla__Summary head = XLA__SUMMARY__INIT;
    head.unclustered_node_count = clustering->unclustered_node_count;
    head.clustered_node_count = clustering->clustered_node_count;

    uint8_t *content = frame_open(out, CLUSTERING_SUMMARY);
    out = frame_put_fields(content, &head.base);
    for (size_t i = 0; i < clustering->clusters_length; i++)
        out = pack_cluster(out, &clustering->clusters[i]);
    out = pack_histogram(out, SUMMARY_UNCLUSTERED_OPS, clustering->unclustered_op_histogram,
                         clustering->unclustered_op_histogram_length);
    return frame_close(content, out);
}

static uint8_t *pack_clustering(uint8_t *out, const struct xlact_clustering *clustering)
{
    Xla__Clustering head = XLA__CLUSTERING__INIT;
    head.global_jit_level = clustering->global_jit_level;
    head.cpu_global_jit_enabled = clustering->cpu_global_jit_enabled;

    uint8_t *content = frame_open(out, RECORD_CLUSTERING);
    return frame_close(content, pack_summary(frame_put_fields(content, &head.base), clustering));
}

/* This is the event that comes in bursts, and protobuf-c's generic packer would add a third to its
 * cost. */
static uint8_t *pack_compilation(uint8_t *out, const struct record *record)
{
    const struct xlact_compilation *event = record->compilation.event;
    uint8_t *content = frame_open(out, RECORD_COMPILATION);
    out = frame_put_bytes(content, COMPILATION_CLUSTER_NAME, record->compilation.cluster_name);
    out = frame_put_number(out, COMPILATION_COUNT, event->compile_count);
    out = frame_put_number(out, COMPILATION_TIME, event->compile_time_us);
    out = frame_put_number(out, COMPILATION_CUMULATIVE_TIME, event->cumulative_compile_time_us);
    out = frame_put_number(out, COMPILATION_USED_CACHE, event->used_persistent_cache);
    return frame_close(content, out);
}

static uint8_t *pack_details(uint8_t *out, const struct record *record)
{
    const Wire__Details *details = &record->details;
    size_t exclusions =
        record->kind == RECORD_CLUSTERING ? record->clustering->exclusions_length : 0;
    if (!(details->name.len | details->site.len | details->count | details->error.len |
          exclusions) &&
        !details->explanation)
        return out;

    uint8_t *content = frame_open(out, FRAME_DETAILS);
    out = frame_put_fields(content, &details->base);
    for (size_t i = 0; i < exclusions; i++) {
        Compiler__Exclusion entry = exclusion_message(&record->clustering->exclusions[i]);
        out = frame_put_nested(out, DETAILS_EXCLUSIONS, &entry.base);
    }
    return frame_close(content, out);
}

uint8_t *record_pack(const struct record *record, uint8_t *frame)
{
    uint8_t *out =
        frame_put_fixed(frame + FRAME_HEADER_BYTES, FRAME_TIME, (uint64_t)record->time_ns);
    out = pack_details(out, record);
    if (record->kind == RECORD_COMPILATION)
        out = pack_compilation(out, record);
    else if (record->kind == RECORD_CLUSTERING)
        out = pack_clustering(out, record->clustering);
    else
        out = frame_put_nested(out, record->kind, &record->body);
    return frame_seal(frame, out);
}
