/*
 * What the library keeps for each thread. It hangs on a pthread key and not in thread-local
 * storage, because glibc aborts when it cannot allocate that for a library that was dlopened.
 */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/bounds.h"

/* A span of `text`. A scope that was cut admits no deeper names. */
struct annotation_level {
    uint16_t start, end;
    bool cut;
};

struct annotation_stack {
    size_t depth; /* may pass the levels; those beyond share the last one */
    struct annotation_level levels[ANNOTATION_MAX_DEPTH + 2];
    char text[ANNOTATION_MAX_BYTES + 8];
};

struct thread {
    uint32_t tid;
    volatile sig_atomic_t in_recorder; /* a signal handler must not come in on top of it */
    uint64_t clock_ticks;              /* the processor's counter, when the clock gave `clock_ns` */
    int64_t clock_ns;
    unsigned listener_depth;
    bool flushing_listeners;
    struct annotation_stack annotations;
};

/* NULL if this thread has none yet. */
struct thread *thread_peek(void);

/* NULL if memory is short. */
struct thread *thread_get(void);

/* The time since the epoch, to about a microsecond. `thread` may be NULL. */
int64_t thread_now_ns(struct thread *thread);
