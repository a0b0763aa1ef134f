/*
 * One event on its way into the buffer. It is measured before the lock is taken and packed under
 * it, and it borrows the caller's strings in between.
 */
#pragma once

#include "client/lib/xlact/compiler.h"
#include "proto/frame.h"

enum record_kind {
    RECORD_COMPILATION = WIRE__FRAME__BODY_COMPILATION,
    RECORD_REMARK = WIRE__FRAME__BODY_REMARK,
    RECORD_CLUSTERING = WIRE__FRAME__BODY_CLUSTERING,
    RECORD_PASS = WIRE__FRAME__BODY_PASS,
    RECORD_REGISTRY = WIRE__FRAME__BODY_REGISTRY,
    RECORD_JIT_LEVEL = WIRE__FRAME__BODY_JIT_LEVEL,
    RECORD_HOOK = WIRE__FRAME__BODY_HOOK,
    RECORD_START = WIRE__FRAME__BODY_COMPILATION_START,
};

struct record {
    enum record_kind kind;
    size_t bound_bytes; /* no less than its frame takes; past FRAME_MAX_BYTES it is refused */
    int64_t time_ns;
    Wire__Scope scope;
    Wire__Details details;
    union {
        struct {
            const struct xlact_compilation *event;
            ProtobufCBinaryData cluster_name;
        } compilation;
        const struct xlact_clustering *clustering;

        ProtobufCMessage body; /* of any of the rest */
        Xla__Remark remark;
        Compiler__Pass pass;
        Compiler__JitLevel jit_level;
        Compiler__Registry registry;
        Wire__Empty empty;
    };
};

/* These set all but the time and the scope. */
void record_compilation(struct record *record, const struct xlact_compilation *compilation);
void record_compilation_start(struct record *record, const struct xlact_compilation_start *start);
void record_remark(struct record *record, const struct xlact_remark *remark);
void record_pass(struct record *record, const struct xlact_pass_event *pass);
void record_jit_level(struct record *record, const struct xlact_jit_level_event *level);
void record_hook(struct record *record, const struct xlact_hook_event *hook);

/* Adds to a compilation's record. */
void record_explanation(struct record *record, const Compiler__Explanation *explanation,
                        const char *error);

/* NULL stands for a registry that is past the limit. */
void record_registry(struct record *record, const Compiler__Registry *registry);

/* Returns 0, or -EINVAL for a NULL array that has a length. */
int record_clustering(struct record *record, const struct xlact_clustering *clustering);

/* How many broadcasts it stands for. */
static inline uint32_t record_count(const struct record *record)
{
    return record->details.count ?: 1;
}

/* Writes the event's frame, and returns its end. */
uint8_t *record_pack(const struct record *record, uint8_t *frame);
