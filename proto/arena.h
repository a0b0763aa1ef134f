/*
 * Memory for unpacking one message at a time. protobuf-c can allocate 87 times a frame's size, so
 * the arena has a cap; and it frees nothing until the next reset, so unpacking is cheap.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "proto/frame.h"

enum {
    ARENA_FRAME_BYTES = 24 << 20, /* enough for any frame within the protocol's limits */
};

struct arena {
    uint8_t *memory;
    size_t capacity, used;
    bool exhausted; /* since the last reset */
};

/* Reserves address space; pages cost nothing until they are used. Returns 0 or -ENOMEM. */
int arena_init(struct arena *arena, size_t capacity);
void arena_deinit(struct arena *arena);

/* Ends the life of all that is in the arena, and gives back what a large message took. */
void arena_reset(struct arena *arena);

/* NULL when the arena is full. */
void *arena_alloc(struct arena *arena, size_t size);

/* Resets the arena and unpacks one frame, given with its header. NULL if that fails. */
void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct bytes frame);
