/*
 * The producer's side of proto/buffer_layout.h: a ring of chunks in a memfd. Frames stay in it from
 * their broadcast until the daemon has committed them. The recorder's lock guards it.
 */
#pragma once

#include <sys/uio.h>

#include "client/lib/descriptor.h"
#include "client/lib/record.h"
#include "proto/buffer_layout.h"

/* A place in the stream of chunks. */
struct buffer_cursor {
    uint64_t chunk;
    uint32_t offset; /* from the chunk's start */
};

struct buffer {
    struct buffer_header *header;
    uint8_t *data;
    struct descriptor memfd; /* none if the process could not have one */
    uint64_t next_seq;

    /* The chunk that is being written, if any, and what its frames have said so far. */
    struct buffer_chunk *open;
    uint32_t open_limit;
    uint64_t open_seq;
    Wire__Scope open_scope; /* borrows its annotation from the chunk */

    uint32_t warm_bytes; /* so much of the data has its pages */

    uint64_t announced_seq;           /* frames account for every event before this */
    uint64_t end_seqs[BUFFER_CHUNKS]; /* announced_seq as each chunk ends */
};

/* Returns 0 or -ENOMEM. */
int buffer_init(struct buffer *buffer);

/* In the child of a fork. With `keep_address`, private memory takes the place of the shared. */
void buffer_abandon(struct buffer *buffer, bool keep_address);

/* The memfd to hand over, or -1. If the host has closed it, the frames move to a new one. */
int buffer_memfd(struct buffer *buffer);

/* Each returns false if there is no room. */
bool buffer_add_event(struct buffer *buffer, const struct record *record);
bool buffer_add_frame(struct buffer *buffer, unsigned field, const ProtobufCMessage *message);

/* Uses up sequence numbers, which is how the daemon learns of a loss. */
void buffer_drop(struct buffer *buffer, uint64_t count);

/* Writes down a loss that no later event has announced, if there is room. */
void buffer_announce_drops(struct buffer *buffer);

/*
 * In a burst, the stretch just ahead of the writers that has no pages yet; else an empty one. The
 * sender passes it to buffer_warm() without the lock, which spares the job a fault for each page.
 */
struct iovec buffer_take_cold(struct buffer *buffer);
void buffer_warm(struct iovec stretch);

/* Ends the open chunk, and returns the number that first_chunk reaches once all is released. */
uint64_t buffer_seal(struct buffer *buffer);

static inline struct buffer_cursor buffer_oldest(const struct buffer *buffer)
{
    return (struct buffer_cursor){.chunk = buffer->header->first_chunk};
}

static inline bool buffer_is_empty(const struct buffer *buffer)
{
    return buffer->header->first_chunk == buffer->header->next_chunk;
}

/* Points `spans` at the bytes from `cursor` on. They hold still until buffer_release(). */
size_t buffer_spans(const struct buffer *buffer, struct buffer_cursor cursor, struct iovec *spans,
                    size_t capacity);

void buffer_advance(const struct buffer *buffer, struct buffer_cursor *cursor, size_t size);

/* Frees the chunks that are wholly sent and acknowledged, and keeps `sent` valid. */
void buffer_release(struct buffer *buffer, struct buffer_cursor *sent, uint64_t acked_seq);
