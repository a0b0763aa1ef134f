#include "daemon/rescue.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/param.h>
#include <unistd.h>

static bool read_at(int fd, void *bytes, size_t size, size_t offset)
{
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

#define READ_FIELD(fd, header, field) \
    read_at((fd), &(header)->field, sizeof(header)->field, offsetof(struct buffer_header, field))

bool rescue_accepts(int fd)
{
    return fcntl(fd, F_GET_SEALS) >= 0;
}

int rescue_start(struct rescue *rescue, int fd)
{
    /* A live job publishes these in the opposite order, so each is covered by what follows. */
    struct buffer_header *header = &rescue->header;
    if (!READ_FIELD(fd, header, magic) || !READ_FIELD(fd, header, dropped_before_seq) ||
        !READ_FIELD(fd, header, next_chunk) || !READ_FIELD(fd, header, first_chunk) ||
        !READ_FIELD(fd, header, chunks) || header->magic != BUFFER_MAGIC)
        return -EBADMSG;
    header->next_chunk = MAX(header->next_chunk, header->first_chunk);
    if (header->next_chunk - header->first_chunk > BUFFER_CHUNKS)
        return -EBADMSG;

    size_t total = 0;
    for (uint64_t i = header->first_chunk; i < header->next_chunk; i++) {
        const struct buffer_chunk *chunk = &header->chunks[i % BUFFER_CHUNKS];
        total += chunk->end - chunk->start;
        if (chunk->start > chunk->end || MAX(chunk->end, total) > BUFFER_DATA_BYTES)
            return -EBADMSG;
    }
    rescue->fd = fd;
    rescue->chunk = header->first_chunk;
    rescue->offset = 0;
    return 0;
}

ssize_t rescue_read(struct rescue *rescue, void *bytes, size_t size, bool peek)
{
    struct buffer_header *header = &rescue->header;
    for (; rescue->chunk < header->next_chunk; rescue->chunk++, rescue->offset = 0) {
        const struct buffer_chunk *chunk = &header->chunks[rescue->chunk % BUFFER_CHUNKS];
        size_t start = chunk->start + rescue->offset;
        if (start == chunk->end)
            continue;

        size = MIN(size, chunk->end - start);
        if (!read_at(rescue->fd, bytes, size, BUFFER_DATA_OFFSET + start) ||
            !READ_FIELD(rescue->fd, header, first_chunk))
            return -EBADMSG;
        if (header->first_chunk > rescue->chunk)
            return -ESTALE;
        rescue->offset += peek ? 0 : (uint32_t)size;
        return (ssize_t)size;
    }
    return 0;
}
