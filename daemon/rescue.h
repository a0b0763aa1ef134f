/*
 * Reads what a job left in its buffer (proto/buffer_layout.h), as a stream of frames. The job may
 * be alive or hostile, so the memory is never mapped and no number in it is trusted.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proto/buffer_layout.h"

struct rescue {
    int fd; /* borrowed */
    struct buffer_header header;
    uint64_t chunk;
    uint32_t offset;
};

/* Whether reading `fd` can never block, as it could on a pipe or a remote file. */
bool rescue_accepts(int fd);

/* Returns 0, or -EBADMSG if this is no buffer of ours. */
int rescue_start(struct rescue *rescue, int fd);

/*
 * Like recv(): the number of bytes, or 0 at the end. Returns -ESTALE if the job has freed them
 * meanwhile, which it does only when another connection has carried them.
 */
ssize_t rescue_read(struct rescue *rescue, void *bytes, size_t size, bool peek);
