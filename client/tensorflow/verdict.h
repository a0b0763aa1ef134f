/* Whether one hook works on one TensorFlow build. */
#pragma once

#include <stdint.h>

struct verdict {
    uint64_t learned;  /* what the hook needs to know of this build, if anything */
    char failure[256]; /* a clause about the build, such as "it lacks X"; empty if it works */
};

struct verdict verdict_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a probe that ended without a verdict, with this status from wait(). */
struct verdict verdict_crash(int status);
