/*
 * One event on its way into the buffer. It is measured before the lock is taken and packed under
 * it, and it borrows the caller's strings in between.
 */
#pragma once

#include "client/lib/xlact.h"
#include "proto/frame.h"

enum record_kind {
    RECORD_COMPILATION = WIRE__FRAME__BODY_COMPILATION,
    RECORD_REMARK = WIRE__FRAME__BODY_REMARK,
    RECORD_CLUSTERING = WIRE__FRAME__BODY_CLUSTERING,
};

struct record {
    enum record_kind kind;
    size_t bound_bytes; /* no less than its frame takes; past FRAME_MAX_BYTES it is refused */
    int64_t time_ns;
    Wire__Scope scope;
    Wire__Details details;
    union {
        Xla__Compilation compilation;
        Xla__Remark remark;
        const struct xlact_clustering *clustering;
    };
};

/* These set all but the time and the scope. */
void record_compilation(struct record *record, const struct xlact_compilation *compilation);
void record_remark(struct record *record, const struct xlact_remark *remark);

/* Returns 0, or -EINVAL for a NULL array that has a length. */
int record_clustering(struct record *record, const struct xlact_clustering *clustering);

/* How many broadcasts it stands for. */
static inline uint32_t record_count(const struct record *record)
{
    return record->details.count ?: 1;
}

/* Writes the event's frame, and returns its end. */
uint8_t *record_pack(const struct record *record, uint8_t *out);
