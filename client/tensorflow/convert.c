#include "client/tensorflow/convert.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "client/lib/xlact.h"
#include "client/tensorflow/compilations.h"
#include "client/tensorflow/names.h"
#include "client/tensorflow/reasons.h"
#include "proto/xla.pb-c.h"

/* The spare byte lets text() end a bytes field where it lies. */
static void *allocate_with_spare(void *context, size_t size)
{
    return malloc(size + 1);
}

static void release(void *context, void *memory)
{
    free(memory);
}

/* A NUL becomes a space, so that what follows it is kept. */
static const char *text(ProtobufCBinaryData field)
{
    if (field.len == 0)
        return "";
    for (size_t i = 0; i < field.len; i++)
        field.data[i] = field.data[i] ?: ' ';
    field.data[field.len] = '\0';
    return (const char *)field.data;
}

static bool broadcast_compilation(const ProtobufCMessage *base)
{
    const Xla__Compilation *message = (const Xla__Compilation *)base;
    compilation_broadcast_success((struct xlact_compilation){
        .cluster_name = text(message->cluster_name),
        .compile_count = message->compile_count,
        .compile_time_us = message->compile_time_us,
        .cumulative_compile_time_us = message->cumulative_compile_time_us,
        .used_persistent_cache = message->used_persistent_cache,
    });
    return true;
}

static bool broadcast_remark(const ProtobufCMessage *base)
{
    const Xla__Remark *message = (const Xla__Remark *)base;
    struct name name;
    struct xlact_remark remark = {
        .warning = message->warning,
        .debug_information = text(message->debug_information),
        .name = name.text,
    };
    name_of_remark(&name, remark.warning, remark.debug_information);
    xlact_broadcast_remark(&remark);
    return true;
}

/* Fills the next `count` entries at `*free_ops`, and returns the first. */
static const struct xlact_op_count *take_histogram(struct xlact_op_count **free_ops,
                                                   Xla__OpAndCount *const *ops, size_t count)
{
    struct xlact_op_count *histogram = *free_ops;
    for (size_t i = 0; i < count; i++)
        histogram[i] = (struct xlact_op_count){text(ops[i]->op), ops[i]->count};
    *free_ops += count;
    return histogram;
}

/* libxlact itself counts a summary that is past its limit as lost. */
static bool broadcast_clustering(const ProtobufCMessage *base)
{
    static const Xla__Summary empty = XLA__SUMMARY__INIT;
    const Xla__Clustering *message = (const Xla__Clustering *)base;
    const Xla__Summary *summary = message->summary ?: &empty;

    size_t n_ops = summary->n_unclustered_op_histogram;
    for (size_t i = 0; i < summary->n_clusters; i++)
        n_ops += summary->clusters[i]->n_op_histogram;
    AUTO(free) struct xlact_cluster *clusters = calloc(summary->n_clusters + 1, sizeof *clusters);
    AUTO(free) struct xlact_op_count *ops = calloc(n_ops + 1, sizeof *ops);
    if (!clusters || !ops)
        return false;

    struct xlact_op_count *free_ops = ops;
    for (size_t i = 0; i < summary->n_clusters; i++) {
        const Xla__Cluster *from = summary->clusters[i];
        clusters[i] = (struct xlact_cluster){
            .name = text(from->name),
            .size = from->size,
            .op_histogram = take_histogram(&free_ops, from->op_histogram, from->n_op_histogram),
            .op_histogram_length = from->n_op_histogram,
        };
    }
    AUTO(reasons_deinit) struct reasons reasons = reasons_take();
    xlact_broadcast_clustering(&(struct xlact_clustering){
        .global_jit_level = message->global_jit_level,
        .cpu_global_jit_enabled = message->cpu_global_jit_enabled,
        .clustered_node_count = summary->clustered_node_count,
        .unclustered_node_count = summary->unclustered_node_count,
        .clusters = clusters,
        .clusters_length = summary->n_clusters,
        .unclustered_op_histogram = take_histogram(&free_ops, summary->unclustered_op_histogram,
                                                   summary->n_unclustered_op_histogram),
        .unclustered_op_histogram_length = summary->n_unclustered_op_histogram,
        .exclusions = reasons.exclusions,
        .exclusions_length = reasons.length,
    });
    return true;
}

static const struct converter {
    const char *what;
    const ProtobufCMessageDescriptor *type;
    bool (*broadcast)(const ProtobufCMessage *message);
} converters[MESSAGE_KINDS] = {
    [MESSAGE_CLUSTERING] = {"clustering", &xla__clustering__descriptor, broadcast_clustering},
    [MESSAGE_COMPILATION] = {"compilation", &xla__compilation__descriptor, broadcast_compilation},
    [MESSAGE_REMARK] = {"remark", &xla__remark__descriptor, broadcast_remark},
};

static void report_unreadable(const char *what, size_t size)
{
    char description[128];
    snprintf(description, sizeof description,
             "lost a %s event: TensorFlow's message of %zu bytes could not be read", what, size);
    xlact_broadcast_remark(&(struct xlact_remark){
        .warning = XLACT_UNREADABLE_MESSAGE,
        .debug_information = description,
        .name = "xlact",
    });
}

void convert_and_broadcast(enum message_kind kind, const uint8_t *bytes, size_t size)
{
    const struct converter *converter = &converters[kind];
    ProtobufCAllocator allocator = {allocate_with_spare, release, NULL};
    ProtobufCMessage *message =
        bytes ? protobuf_c_message_unpack(converter->type, &allocator, size, bytes) : NULL;
    if (!message || !converter->broadcast(message))
        report_unreadable(converter->what, size);
    protobuf_c_message_free_unpacked(message, &allocator);
}
