/*
 * Failures in words. A function that takes a `struct error` returns 0 or -errno, and on failure
 * leaves in it a sentence for a person: the cause and, where there is one, the next thing to try.
 */
#pragma once

#include <errno.h>

struct error {
    char text[1024];
};

/* The arguments may point into `error`, to add context to it. */
void error_format(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Yields `code`, so that `return fail(error, -EINVAL, "...")` is the whole of a failure. */
#define fail(error, code, ...)              \
    ({                                      \
        int failure = (code);               \
        error_format((error), __VA_ARGS__); \
        failure < 0 ? failure : -EIO;       \
    })

#define fail_memory(error) fail((error), -ENOMEM, "out of memory")
