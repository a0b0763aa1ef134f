#include "proto/decode.h"

#include <errno.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "proto/json.h"

void decoder_trim(struct decoder *decoder)
{
    free(TAKE(decoder->json));
}

void decoder_deinit(struct decoder *decoder)
{
    decoder_trim(decoder);
    free(decoder->annotation);
    *decoder = (struct decoder){0};
}

static const Wire__Frame *unpack(struct arena *arena, struct bytes frame, struct error *error)
{
    const Wire__Frame *unpacked = arena_unpack(arena, &wire__frame__descriptor, frame);
    if (!unpacked)
        error_format(error, "a frame of %zu bytes %s", frame.size - FRAME_HEADER_BYTES,
                     arena->exhausted ? "has too many parts" : "is not a valid message");
    return unpacked;
}

const Wire__Hello *decode_hello(struct arena *arena, struct bytes frame, struct error *error)
{
    const Wire__Frame *unpacked = unpack(arena, frame, error);
    if (unpacked && unpacked->body_case == WIRE__FRAME__BODY_HELLO)
        return unpacked->hello;
    if (unpacked)
        error_format(error, "the first frame is not a hello");
    return NULL;
}

/* Text that the arena has no room for is left out, and `arena->exhausted` tells. */
static void set_text(struct event_view *event, enum field_id id, ProtobufCBinaryData text,
                     struct arena *arena)
{
    size_t limit = field_max_bytes(id);
    char *clean = text.len ? arena_alloc(arena, text_clean_capacity(text.len, limit)) : NULL;
    if (clean)
        event_set_text(event, id, clean, text_clean(clean, text.data, text.len, limit));
}

void decode_process(const Wire__Process *process, struct arena *arena, struct event_view *event)
{
    if (!process)
        return;
    set_text(event, FIELD_PROGRAM, process->program, arena);
    set_text(event, FIELD_RUN, process->run, arena);
    set_text(event, FIELD_RUN_NAME, process->run_name, arena);
    set_text(event, FIELD_FRAMEWORK, process->framework, arena);
    set_text(event, FIELD_FRAMEWORK_VERSION, process->framework_version, arena);
    set_text(event, FIELD_FLAGS, process->flags, arena);
    set_text(event, FIELD_COMMAND, process->command, arena);
    if (process->rank_plus_one)
        event_set_number(event, FIELD_RANK, process->rank_plus_one - 1);
}

static int set_json(struct decoder *decoder, struct event_view *event,
                    const struct json_part *parts, size_t count)
{
    decoder_trim(decoder);
    decoder->json = json_set_fields(event, parts, count);
    return decoder->json ? 0 : -E2BIG;
}

static int decode_explanation(struct decoder *decoder, const Compiler__Explanation *explanation,
                              struct arena *arena, struct event_view *event)
{
    if (explanation->cause)
        event_set_number(event, FIELD_CAUSE, (int32_t)explanation->cause);
    if (explanation->cause || explanation->eager)
        event_set_number(event, FIELD_EAGER, !!explanation->eager);
    set_text(event, FIELD_DETAIL, explanation->detail, arena);
    set_text(event, FIELD_SIGNATURE, explanation->signature, arena);
    set_text(event, FIELD_DEFINITION, explanation->definition, arena);
    set_text(event, FIELD_NOT_CACHED, explanation->not_cached, arena);

    const ProtobufCMessage *base = &explanation->base;
    const struct json_part parts[] = {
        {FIELD_CHANGES, explanation->n_changes ? base : NULL, "changes"},
        {FIELD_PHASES, explanation->n_phases ? base : NULL, "phases", .pairs = true},
        {FIELD_CACHE_KEY, explanation->n_cache_key ? base : NULL, "cache_key", .pairs = true},
    };
    return set_json(decoder, event, parts, ARRAY_LENGTH(parts));
}

static void decode_compilation(const Xla__Compilation *compilation, struct arena *arena,
                               struct event_view *event)
{
    set_text(event, FIELD_CLUSTER_NAME, compilation->cluster_name, arena);
    if (!event_has(event, FIELD_NAME) && event_has(event, FIELD_CLUSTER_NAME)) {
        const struct value *name = &event->values[FIELD_CLUSTER_NAME];
        event_set_text(event, FIELD_NAME, name->text, name->length);
    }
    event_set_number(event, FIELD_KIND, KIND_COMPILATION);
    event_set_number(event, FIELD_COMPILE_COUNT, compilation->compile_count);
    event_set_number(event, FIELD_COMPILE_TIME_US, compilation->compile_time_us);
    event_set_number(event, FIELD_CUMULATIVE_COMPILE_TIME_US,
                     compilation->cumulative_compile_time_us);
    event_set_number(event, FIELD_USED_PERSISTENT_CACHE, !!compilation->used_persistent_cache);
}

static void decode_remark(const Wire__Frame *frame, struct arena *arena, struct event_view *event)
{
    event_set_number(event, FIELD_KIND, KIND_REMARK);
    event_set_number(event, FIELD_WARNING, (int32_t)frame->remark->warning);
    event_set_number(event, FIELD_COUNT, (frame->details ? frame->details->count : 0) ?: 1);
    set_text(event, FIELD_DEBUG_INFORMATION, frame->remark->debug_information, arena);
}

static int decode_clustering(struct decoder *decoder, const Wire__Frame *frame,
                             struct event_view *event)
{
    const Xla__Clustering *clustering = frame->clustering;
    static const Xla__Summary empty = XLA__SUMMARY__INIT;
    const Xla__Summary *summary = clustering->summary ?: &empty;

    event_set_number(event, FIELD_KIND, KIND_CLUSTERING);
    event_set_number(event, FIELD_GLOBAL_JIT_LEVEL, (int32_t)clustering->global_jit_level);
    event_set_number(event, FIELD_CPU_GLOBAL_JIT_ENABLED, !!clustering->cpu_global_jit_enabled);
    event_set_number(event, FIELD_CLUSTERED_NODE_COUNT, summary->clustered_node_count);
    event_set_number(event, FIELD_UNCLUSTERED_NODE_COUNT, summary->unclustered_node_count);
    event_set_number(event, FIELD_CLUSTER_COUNT, (int64_t)summary->n_clusters);

    const Wire__Details *details = frame->details;
    const struct json_part parts[] = {
        {FIELD_CLUSTERS, &summary->base, "clusters"},
        {FIELD_UNCLUSTERED_OP_HISTOGRAM, &summary->base, "unclustered_op_histogram"},
        {FIELD_EXCLUSIONS, details && details->n_exclusions ? &details->base : NULL, "exclusions"},
    };
    return set_json(decoder, event, parts, ARRAY_LENGTH(parts));
}

static void decode_pass(const Compiler__Pass *pass, struct arena *arena, struct event_view *event)
{
    event_set_number(event, FIELD_KIND, KIND_PASS);
    set_text(event, FIELD_PIPELINE, pass->pipeline, arena);
    set_text(event, FIELD_MODULE, pass->module, arena);
    set_text(event, FIELD_DUMP, pass->dump, arena);
    event_set_number(event, FIELD_DURATION_US, pass->duration_us);
    event_set_number(event, FIELD_NESTED_US, pass->nested_us);
    event_set_number(event, FIELD_CHANGED, !!pass->changed);
}

static void decode_jit_level(const Compiler__JitLevel *level, struct event_view *event)
{
    event_set_number(event, FIELD_KIND, KIND_JIT_LEVEL);
    event_set_number(event, FIELD_GLOBAL_JIT_LEVEL, (int32_t)level->configured);
    event_set_number(event, FIELD_SINGLE_GPU_JIT_LEVEL, (int32_t)level->single_gpu);
    event_set_number(event, FIELD_GENERAL_JIT_LEVEL, (int32_t)level->general);
    event_set_number(event, FIELD_CPU_NEEDS_OPT_IN, !!level->cpu_needs_opt_in);
}

static int decode_body(struct decoder *decoder, const Wire__Frame *frame, struct arena *arena,
                       struct event_view *event)
{
    switch (frame->body_case) {
    case WIRE__FRAME__BODY_COMPILATION:
        decode_compilation(frame->compilation, arena, event);
        return frame->details && frame->details->explanation
                   ? decode_explanation(decoder, frame->details->explanation, arena, event)
                   : 0;
    case WIRE__FRAME__BODY_REMARK:
        decode_remark(frame, arena, event);
        return 0;
    case WIRE__FRAME__BODY_CLUSTERING:
        return decode_clustering(decoder, frame, event);
    case WIRE__FRAME__BODY_PASS:
        decode_pass(frame->pass, arena, event);
        return 0;
    case WIRE__FRAME__BODY_REGISTRY:
        event_set_number(event, FIELD_KIND, KIND_REGISTRY);
        return set_json(decoder, event, &(struct json_part){FIELD_REGISTRY, &frame->registry->base},
                        1);
    case WIRE__FRAME__BODY_JIT_LEVEL:
        decode_jit_level(frame->jit_level, event);
        return 0;
    case WIRE__FRAME__BODY_HOOK:
        event_set_number(event, FIELD_KIND, KIND_HOOK);
        return 0;
    case WIRE__FRAME__BODY_COMPILATION_START:
        event_set_number(event, FIELD_KIND, KIND_COMPILATION_START);
        return 0;
    default:
        event_set_number(event, FIELD_KIND, KIND_UNKNOWN);
        return 0;
    }
}

static int decode_event(struct decoder *decoder, const Wire__Frame *frame, struct arena *arena,
                        struct event_view *event)
{
    event_set_number(event, FIELD_SEQ, (int64_t)decoder->seq++);
    event_set_number(event, FIELD_TIME, (int64_t)(frame->time_ns / NS_PER_US));
    event_set_text(event, FIELD_ANNOTATION, decoder->annotation, decoder->annotation_length);
    if (decoder->tid)
        event_set_number(event, FIELD_TID, decoder->tid);
    if (frame->details) {
        set_text(event, FIELD_NAME, frame->details->name, arena);
        set_text(event, FIELD_SITE, frame->details->site, arena);
        set_text(event, FIELD_ERROR, frame->details->error, arena);
    }
    int r = decode_body(decoder, frame, arena, event);

    /* A valid event that is too large is lost alone, and counted, without its connection. */
    return r < 0 || arena->exhausted ? DECODED_SKIP : DECODED_EVENT;
}

static int decode_scope(struct decoder *decoder, const Wire__Scope *scope, struct error *error)
{
    ProtobufCBinaryData text = scope->annotation;
    char *clean = realloc(decoder->annotation, text_clean_capacity(text.len, ANNOTATION_MAX_BYTES));
    if (!clean)
        return fail_memory(error);
    decoder->annotation = clean;
    decoder->annotation_length = text_clean(clean, text.data, text.len, ANNOTATION_MAX_BYTES);
    decoder->tid = scope->tid;
    return DECODED_NOTHING;
}

static int decode_chunk(struct decoder *decoder, const Wire__Chunk *chunk, struct error *error)
{
    if (chunk->first_seq == 0 || chunk->first_seq > SEQ_MAX)
        return fail(error, -EBADMSG, "a chunk starts at a sequence number outside 1 to 2^48");
    decoder->seq = chunk->first_seq;
    decoder->tid = 0;
    decoder->annotation_length = 0;
    return DECODED_SKIP;
}

int decoder_read(struct decoder *decoder, struct arena *arena, struct bytes frame,
                 struct event_view *event, struct error *error)
{
    const Wire__Frame *unpacked = unpack(arena, frame, error);
    if (!unpacked)
        return -EBADMSG;

    event->present = 0;
    if (unpacked->time_ns) {
        if (!decoder->seq)
            return fail(error, -EBADMSG, "an event came before any chunk");
        return decode_event(decoder, unpacked, arena, event);
    }

    switch (unpacked->body_case) {
    case WIRE__FRAME__BODY_CHUNK:
        return decode_chunk(decoder, unpacked->chunk, error);
    case WIRE__FRAME__BODY_SCOPE:
        return decode_scope(decoder, unpacked->scope, error);
    case WIRE__FRAME__BODY_PROCESS:
        decode_process(unpacked->process, arena, event);
        return DECODED_PROCESS;
    case WIRE__FRAME__BODY_GOODBYE:
        event_set_number(event, FIELD_TIME, (int64_t)(unpacked->goodbye->ended_ns / NS_PER_US));
        if (unpacked->goodbye->exit_status_plus_one)
            event_set_number(event, FIELD_EXIT_STATUS, unpacked->goodbye->exit_status_plus_one - 1);
        return DECODED_GOODBYE;
    case WIRE__FRAME__BODY_HELLO:
        return fail(error, -EBADMSG, "a second hello came");
    case WIRE__FRAME__BODY__NOT_SET:
        /* Unknown fields are a newer producer's. Nothing at all is a run of zeros. */
        if (unpacked->base.n_unknown_fields > 0)
            return DECODED_NOTHING;
        return fail(error, -EBADMSG, "a frame is empty");
    default:
        return fail(error, -EBADMSG, "an event has no time");
    }
}
