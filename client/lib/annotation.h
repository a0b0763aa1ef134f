/* The annotation stack, as the rest of the library reads it. */
#pragma once

#include "client/lib/thread.h"
#include "client/lib/xlact.h"
#include "proto/frame.h"

static inline const struct annotation_level *annotation_top(const struct annotation_stack *stack)
{
    return &stack->levels[stack->depth > ANNOTATION_MAX_DEPTH ? ANNOTATION_MAX_DEPTH + 1
                                                              : stack->depth];
}

/* What an event of this moment carries. It ends in a NUL. `thread` may be NULL. */
static inline ProtobufCBinaryData annotation_current(struct thread *thread)
{
    if (!thread || !xlact_annotation_enabled())
        return (ProtobufCBinaryData){0, (uint8_t *)""};
    const struct annotation_level *top = annotation_top(&thread->annotations);
    return (ProtobufCBinaryData){(size_t)(top->end - top->start),
                                 (uint8_t *)thread->annotations.text + top->start};
}
