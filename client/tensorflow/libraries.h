/* The TensorFlow that is loaded in this process: libtensorflow_cc and all that it needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    LIBRARIES_MAX = 512,
};

struct libraries {
    void *handle; /* of libtensorflow_cc */
    size_t count;
    const char *paths[LIBRARIES_MAX]; /* the loader's own strings, each after its dependencies */
};

/* Loads nothing, and keeps what it finds loaded for good. Returns 0, -ENOENT or -E2BIG. */
int libraries_find(struct libraries *libraries);

/* Changes when any of the files, or the probe, is replaced or modified. 0 if one is gone. */
uint64_t libraries_identity(const struct libraries *libraries, const char *probe_path);
