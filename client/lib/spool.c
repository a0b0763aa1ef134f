#include "client/lib/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"

enum {
    SPOOL_MAX_BYTES = 256 << 20,
    SPOOL_MAX_FILES = 16384,
};

/* How large the next file may be. */
static size_t room_left(DIR *directory)
{
    size_t files = 0, used = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct stat status;
        if (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            used += (size_t)status.st_size;
        if (++files > SPOOL_MAX_FILES)
            return 0;
    }
    return (used < SPOOL_MAX_BYTES ? SPOOL_MAX_BYTES - used : 0) + sizeof(struct hello);
}

/* The file has its final name only once it is whole. */
static int write_file(int directory, uint64_t producer_id, const struct iovec *spans, size_t count,
                      size_t room)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += spans[i].iov_len;
    struct rlimit limit;
    if (size > room || getrlimit(RLIMIT_FSIZE, &limit) < 0 || size > limit.rlim_cur)
        return -EFBIG;

    char partial[32], whole[32];
    snprintf(partial, sizeof partial, "%016" PRIx64 ".partial", producer_id);
    snprintf(whole, sizeof whole, "%016" PRIx64 SPOOL_SUFFIX, producer_id);
    AUTO(close) int fd = openat(directory, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    if (writev(fd, spans, (int)count) == (ssize_t)size && close(take_fd(&fd)) == 0 &&
        renameat(directory, partial, directory, whole) == 0)
        return 0;
    unlinkat(directory, partial, 0);
    return -EIO;
}

void spool_write(struct recorder *recorder, const Wire__Goodbye *goodbye)
{
    const struct settings *settings = recorder->settings;
    struct path path;
    if (dirs_make_private(settings->state_directory.text) < 0 ||
        endpoint_spool(settings->expected, settings->state_directory.text, &path) < 0 ||
        dirs_make_private(path.text) < 0)
        return;
    AUTO(closedir) DIR *directory = opendir(path.text);
    if (!directory)
        return;

    struct hello hello;
    recorder_hello(recorder, true, &hello);

    /* The last Chunk frame accounts for every event that the file lacks. */
    uint8_t trailer[64];
    Wire__Chunk chunk = WIRE__CHUNK__INIT;
    chunk.first_seq = recorder->buffer.next_seq;
    uint8_t *end = frame_put(trailer, WIRE__FRAME__BODY_CHUNK, &chunk.base);
    end = frame_put(end, WIRE__FRAME__BODY_GOODBYE, &goodbye->base);

    struct iovec spans[1 + BUFFER_CHUNKS + 1] = {{hello.frame, hello.size}};
    size_t count = 1 + buffer_spans(&recorder->buffer, buffer_oldest(&recorder->buffer), spans + 1,
                                    BUFFER_CHUNKS);
    spans[count++] = (struct iovec){trailer, (size_t)(end - trailer)};

    size_t room = room_left(directory);
    if (write_file(dirfd(directory), recorder->producer_id, spans, count, room) < 0) {
        spans[1] = spans[count - 1];
        write_file(dirfd(directory), recorder->producer_id, spans, 2, room);
    }
}
