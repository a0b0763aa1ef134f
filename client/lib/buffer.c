#include "client/lib/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "proto/endpoint.h"

enum {
    CHUNK_BYTES = 64 << 10, /* a chunk takes no more frames once it has this many */
    WARM_AHEAD_BYTES = 1 << 20,
    PREAMBLE_BYTES = 48, /* a Chunk frame, and a Scope frame less its annotation */
};

/* The daemon may read the header at any moment, and after the process is killed. */
#define PUBLISH(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)

static void *map_anonymous(void *address)
{
    return mmap(address, BUFFER_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0), -1, 0);
}

static void *map_memfd(struct descriptor *memfd)
{
    /* Growing a file past this limit would kill the job with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < BUFFER_BYTES)
        return MAP_FAILED;

    AUTO(close)
    int fd = endpoint_lift_fd(memfd_create("xlact", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                              descriptor_floor());
    if (fd < 0 || ftruncate(fd, BUFFER_BYTES) < 0)
        return MAP_FAILED;
    void *memory = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return memory;

    /* Whoever receives it cannot fault the job by shrinking it, nor, from Linux 5.1, write it. */
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
    *memfd = descriptor_of(take_fd(&fd));
    return memory;
}

static void move_to(struct buffer *buffer, void *memory)
{
    buffer->header = memory;
    buffer->data = (uint8_t *)memory + BUFFER_DATA_OFFSET;
    buffer->open = NULL;
    buffer->warm_bytes = 0;
}

int buffer_init(struct buffer *buffer)
{
    *buffer = (struct buffer){.memfd = DESCRIPTOR_NONE, .next_seq = 1, .announced_seq = 1};
    void *memory = map_memfd(&buffer->memfd);
    if (memory == MAP_FAILED)
        memory = map_anonymous(NULL);
    if (memory == MAP_FAILED)
        return -ENOMEM;
    move_to(buffer, memory);
    buffer->header->magic = BUFFER_MAGIC;
    return 0;
}

void buffer_abandon(struct buffer *buffer, bool keep_address)
{
    descriptor_close(&buffer->memfd);
    if (keep_address)
        map_anonymous(buffer->header);
    else
        munmap(buffer->header, BUFFER_BYTES);
}

static struct buffer_chunk *chunk_at(const struct buffer *buffer, uint64_t number)
{
    return &buffer->header->chunks[number % BUFFER_CHUNKS];
}

static uint32_t chunk_size(const struct buffer *buffer, uint64_t number)
{
    return chunk_at(buffer, number)->end - chunk_at(buffer, number)->start;
}

int buffer_memfd(struct buffer *buffer)
{
    if (descriptor_check(&buffer->memfd) >= 0)
        return buffer->memfd.fd;

    uint8_t *memory = map_memfd(&buffer->memfd);
    if (memory == MAP_FAILED)
        return -1;
    struct buffer_header *old = buffer->header;
    memcpy(memory, old, sizeof *old);
    for (uint64_t i = old->first_chunk; i < old->next_chunk; i++) {
        uint32_t start = chunk_at(buffer, i)->start;
        memcpy(memory + BUFFER_DATA_OFFSET + start, buffer->data + start, chunk_size(buffer, i));
    }
    move_to(buffer, memory);
    munmap(old, BUFFER_BYTES);
    return buffer->memfd.fd;
}

/* An empty ring starts over at 0, so a job that the daemon keeps up with touches few pages. */
static bool open_chunk(struct buffer *buffer, size_t size)
{
    struct buffer_header *header = buffer->header;
    if (header->next_chunk - header->first_chunk == BUFFER_CHUNKS)
        return false;

    uint32_t start = 0, limit = BUFFER_DATA_BYTES;
    if (!buffer_is_empty(buffer)) {
        const struct buffer_chunk *oldest = chunk_at(buffer, header->first_chunk);
        const struct buffer_chunk *newest = chunk_at(buffer, header->next_chunk - 1);
        bool wrapped = newest->start < oldest->start;
        start = wrapped || newest->end + size <= limit ? newest->end : 0;
        if (start <= oldest->start)
            limit = oldest->start;
    }
    if (start + size > limit)
        return false;

    buffer->open = chunk_at(buffer, header->next_chunk);
    *buffer->open = (struct buffer_chunk){start, start};
    buffer->open_limit = limit;
    buffer->open_seq = 0;
    PUBLISH(header->next_chunk, header->next_chunk + 1);
    return true;
}

/* Returns where `size` bytes can go, after a Chunk frame if the numbering needs one, or NULL. */
static uint8_t *begin_frames(struct buffer *buffer, size_t size)
{
    size += PREAMBLE_BYTES;
    const struct buffer_chunk *open = buffer->open;
    bool fits =
        open && open->end - open->start < CHUNK_BYTES && open->end + size <= buffer->open_limit;
    if (!fits && !open_chunk(buffer, size))
        return NULL;

    uint8_t *out = buffer->data + buffer->open->end;
    if (buffer->open_seq == buffer->next_seq)
        return out;
    Wire__Chunk chunk = WIRE__CHUNK__INIT;
    chunk.first_seq = buffer->next_seq;
    buffer->open_scope = (Wire__Scope)WIRE__SCOPE__INIT;
    return frame_put(out, WIRE__FRAME__BODY_CHUNK, &chunk.base);
}

static void end_frames(struct buffer *buffer, const uint8_t *end)
{
    buffer->open_seq = buffer->announced_seq = buffer->next_seq;
    buffer->end_seqs[buffer->open - buffer->header->chunks] = buffer->next_seq;
    PUBLISH(buffer->open->end, (uint32_t)(end - buffer->data));
}

static uint8_t *put_scope(struct buffer *buffer, const Wire__Scope *scope, uint8_t *out)
{
    Wire__Scope *last = &buffer->open_scope;
    size_t length = scope->annotation.len;
    if (last->tid == scope->tid && last->annotation.len == length &&
        (length == 0 || memcmp(last->annotation.data, scope->annotation.data, length) == 0))
        return out;

    /* The annotation is the message's last field, so it ends where the frame does. */
    out = frame_put(out, WIRE__FRAME__BODY_SCOPE, &scope->base);
    last->tid = scope->tid;
    last->annotation = (ProtobufCBinaryData){length, out - length};
    return out;
}

bool buffer_add_event(struct buffer *buffer, const struct record *record)
{
    uint8_t *out = begin_frames(buffer, record->scope.annotation.len + record->bound_bytes);
    if (!out)
        return false;
    out = record_pack(record, put_scope(buffer, &record->scope, out));
    buffer->next_seq++;
    end_frames(buffer, out);
    return true;
}

bool buffer_add_frame(struct buffer *buffer, unsigned field, const ProtobufCMessage *message)
{
    uint8_t *out = begin_frames(buffer, frame_bound(message));
    if (out)
        end_frames(buffer, frame_put(out, field, message));
    return out;
}

void buffer_drop(struct buffer *buffer, uint64_t count)
{
    buffer->next_seq += count;
    PUBLISH(buffer->header->dropped_before_seq, buffer->next_seq);
}

void buffer_announce_drops(struct buffer *buffer)
{
    const uint8_t *out = buffer->announced_seq < buffer->next_seq ? begin_frames(buffer, 0) : NULL;
    if (out)
        end_frames(buffer, out);
}

struct iovec buffer_take_cold(struct buffer *buffer)
{
    uint32_t end = buffer->open ? buffer->open->end / CHUNK_BYTES * CHUNK_BYTES : 0;
    uint32_t start = MAX(end, buffer->warm_bytes);
    buffer->warm_bytes = MAX(start, MIN(end + MIN(4 * end, WARM_AHEAD_BYTES), BUFFER_DATA_BYTES));
    return (struct iovec){buffer->data + start, buffer->warm_bytes - start};
}

/* It changes no byte. Before Linux 5.14 it fails, and the writers fault the pages in themselves. */
void buffer_warm(struct iovec stretch)
{
    if (stretch.iov_len > 0)
        madvise(stretch.iov_base, stretch.iov_len, MADV_POPULATE_WRITE);
}

uint64_t buffer_seal(struct buffer *buffer)
{
    buffer->open = NULL;
    return buffer->header->next_chunk;
}

size_t buffer_spans(const struct buffer *buffer, struct buffer_cursor cursor, struct iovec *spans,
                    size_t capacity)
{
    size_t count = 0;
    for (; cursor.chunk < buffer->header->next_chunk && count < capacity; cursor.chunk++) {
        const struct buffer_chunk *chunk = chunk_at(buffer, cursor.chunk);
        uint32_t start = chunk->start + cursor.offset;
        if (start < chunk->end)
            spans[count++] = (struct iovec){buffer->data + start, chunk->end - start};
        cursor.offset = 0;
    }
    return count;
}

void buffer_advance(const struct buffer *buffer, struct buffer_cursor *cursor, size_t size)
{
    size += cursor->offset;
    while (cursor->chunk + 1 < buffer->header->next_chunk &&
           size >= chunk_size(buffer, cursor->chunk))
        size -= chunk_size(buffer, cursor->chunk++);
    cursor->offset = (uint32_t)size;
}

void buffer_release(struct buffer *buffer, struct buffer_cursor *sent, uint64_t acked_seq)
{
    struct buffer_header *header = buffer->header;
    for (uint64_t i = header->first_chunk; i < header->next_chunk; i++) {
        if (buffer->end_seqs[i % BUFFER_CHUNKS] > acked_seq)
            return;
        if (i == sent->chunk) {
            if (sent->offset < chunk_size(buffer, i))
                return;
            *sent = (struct buffer_cursor){.chunk = i + 1};
        }
        if (buffer->open == chunk_at(buffer, i))
            buffer->open = NULL;
        PUBLISH(header->first_chunk, i + 1);
    }
}
