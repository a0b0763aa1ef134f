#include "client/lib/record.h"

#include <errno.h>

enum {
    NUMBERS_BYTES = 96, /* the header, time, tags, lengths and numbers of any event */
    ENTRY_BYTES = 20,   /* the same of one cluster or histogram entry */
};

static void record_start(struct record *record, enum record_kind kind, const char *name,
                         const char *site)
{
    record->kind = kind;
    record->details = (Wire__Details)WIRE__DETAILS__INIT;
    record->details.name = frame_text(name, NAME_MAX_BYTES);
    record->details.site = frame_text(site, NAME_MAX_BYTES);
    record->bound_bytes = NUMBERS_BYTES + record->details.name.len + record->details.site.len;
}

void record_compilation(struct record *record, const struct xlact_compilation *compilation)
{
    /* A single name travels in XLA's own message, and most events then need no details. */
    bool two_names = compilation->cluster_name && *compilation->cluster_name;
    record_start(record, RECORD_COMPILATION, two_names ? compilation->name : NULL,
                 compilation->site);

    Xla__Compilation *message = &record->compilation;
    *message = (Xla__Compilation)XLA__COMPILATION__INIT;
    message->cluster_name =
        frame_text(two_names ? compilation->cluster_name : compilation->name, NAME_MAX_BYTES);
    message->compile_count = compilation->compile_count;
    message->compile_time_us = compilation->compile_time_us;
    message->cumulative_compile_time_us = compilation->cumulative_compile_time_us;
    message->used_persistent_cache = compilation->used_persistent_cache;
    record->bound_bytes += message->cluster_name.len;
}

void record_remark(struct record *record, const struct xlact_remark *remark)
{
    record_start(record, RECORD_REMARK, remark->name, remark->site);
    record->remark = (Xla__Remark)XLA__REMARK__INIT;
    record->remark.warning = remark->warning;
    record->remark.debug_information = frame_text(remark->debug_information, MESSAGE_MAX_BYTES);
    record->bound_bytes += record->remark.debug_information.len;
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

uint8_t *record_pack(const struct record *record, uint8_t *out)
{
    uint8_t *frame = out;
    out = frame_put_time(out + FRAME_HEADER_BYTES, record->time_ns);

    const Wire__Details *details = &record->details;
    if (details->name.len || details->site.len || details->count)
        out = frame_put_nested(out, FRAME_DETAILS, &details->base);

    switch (record->kind) {
    case RECORD_COMPILATION:
        out = frame_put_nested(out, RECORD_COMPILATION, &record->compilation.base);
        break;
    case RECORD_REMARK:
        out = frame_put_nested(out, RECORD_REMARK, &record->remark.base);
        break;
    case RECORD_CLUSTERING:
        out = pack_clustering(out, record->clustering);
        break;
    }
    return frame_seal(frame, out);
}
