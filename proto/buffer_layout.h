/*
 * The memfd that a producer shares with the daemon: this header, then BUFFER_DATA_BYTES of frames.
 *
 * Chunks are numbered from 0 for ever, and chunk N is described by chunks[N % BUFFER_CHUNKS]. Each
 * holds whole frames, starts with a Chunk frame and never wraps. The producer writes frames first
 * and the number that covers them last, so the header is true whenever the producer is killed.
 * Numbers are in the host's byte order.
 */
#pragma once

#include <stdint.h>

#define BUFFER_MAGIC UINT64_C(0x3166756274636c78) /* "xlctbuf1" */

enum {
    BUFFER_CHUNKS = 256,
    BUFFER_DATA_OFFSET = 4096,
    BUFFER_DATA_BYTES = 8 << 20,
    BUFFER_BYTES = BUFFER_DATA_OFFSET + BUFFER_DATA_BYTES,
};

struct buffer_chunk {
    uint32_t start, end; /* offsets into the data */
};

struct buffer_header {
    uint64_t magic;
    uint64_t dropped_before_seq; /* an event before this that no chunk accounts for was dropped */
    uint64_t first_chunk;        /* the oldest that is not acknowledged */
    uint64_t next_chunk;
    struct buffer_chunk chunks[BUFFER_CHUNKS];
};

_Static_assert(sizeof(struct buffer_header) <= BUFFER_DATA_OFFSET, "the header fits its page");
