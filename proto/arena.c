#include "proto/arena.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    RESIDENT_BYTES = 256 << 10,
    ALIGNMENT = 8,
};

int arena_init(struct arena *arena, size_t capacity)
{
    void *memory = mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return -ENOMEM;
    madvise(memory, capacity, MADV_NOHUGEPAGE);
    *arena = (struct arena){.memory = memory, .capacity = capacity};
    return 0;
}

void arena_deinit(struct arena *arena)
{
    if (arena->memory)
        munmap(arena->memory, arena->capacity);
    *arena = (struct arena){0};
}

void arena_reset(struct arena *arena)
{
    if (arena->used > RESIDENT_BYTES)
        madvise(arena->memory + RESIDENT_BYTES, arena->used - RESIDENT_BYTES, MADV_DONTNEED);
    arena->used = 0;
    arena->exhausted = false;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > arena->capacity - arena->used) {
        arena->exhausted = true;
        return NULL;
    }
    void *memory = arena->memory + arena->used;
    arena->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return memory;
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(void *arena, void *memory)
{
}

void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct bytes frame)
{
    arena_reset(arena);
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(type, &allocator, frame.size - FRAME_HEADER_BYTES,
                                     frame.data + FRAME_HEADER_BYTES);
}
