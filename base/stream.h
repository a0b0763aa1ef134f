/* Whole writes and copies between descriptors that may be pipes. Each returns 0, or -1 and errno.
 */
#pragma once

#include <errno.h>
#include <unistd.h>

static inline int stream_write(int out, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(out, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return -1;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

/* From where `in` stands to its end. */
static inline int stream_copy(int in, int out)
{
    char buffer[64 << 10];
    for (ssize_t size; (size = read(in, buffer, sizeof buffer)) != 0;)
        if (size < 0 ? errno != EINTR : stream_write(out, buffer, (size_t)size) < 0)
            return -1;
    return 0;
}
