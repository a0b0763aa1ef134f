/* The event stream that every contestant records: deterministic, one thread.
 * Needs POSIX clock_gettime (-std=gnu11, or define _POSIX_C_SOURCE=200809L). */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum {
    WORKLOAD_NAMES = 200,
    WORKLOAD_ANNOTATIONS = 64,
    WORKLOAD_RUN = 100
};

struct workload_event {
    const char *name;                   /* "cluster_0" .. "cluster_199" */
    const char *annotation;             /* such as "train::epoch 3::forward" */
    bool annotation_changed;            /* true for events 0, 100, 200, ... */
    int32_t compile_count;              /* per name, from 1 */
    int64_t compile_time_us;            /* 1,000 .. 500,000 */
    int64_t cumulative_compile_time_us; /* per name, this event included */
    bool used_persistent_cache;         /* about one event in four */
};

static struct {
    char names[WORKLOAD_NAMES][24], annotations[WORKLOAD_ANNOTATIONS][40];
    int32_t count[WORKLOAD_NAMES];
    int64_t total_us[WORKLOAD_NAMES];
    uint64_t index, random;
} workload_state;

/* Starts the stream, or restarts it from event 0. */
static inline void workload_init(void)
{
    static const char *const phases[] = {"forward", "backward", "update", "eval"};
    for (int i = 0; i < WORKLOAD_NAMES; i++) {
        snprintf(workload_state.names[i], sizeof workload_state.names[i], "cluster_%d", i);
        workload_state.count[i] = 0;
        workload_state.total_us[i] = 0;
    }
    for (int i = 0; i < WORKLOAD_ANNOTATIONS; i++)
        snprintf(workload_state.annotations[i], sizeof workload_state.annotations[i],
                 "train::epoch %d::%s", i / 4, phases[i % 4]);
    workload_state.index = 0;
    workload_state.random = 0x9e3779b97f4a7c15u;
}

static inline struct workload_event workload_next(void)
{
    uint64_t i = workload_state.index++, r = workload_state.random;
    r ^= r << 13; /* xorshift64 */
    r ^= r >> 7;
    r ^= r << 17;
    workload_state.random = r;

    uint32_t k = (uint32_t)(r >> 32) % WORKLOAD_NAMES;
    struct workload_event e;
    e.name = workload_state.names[k];
    e.annotation = workload_state.annotations[i / WORKLOAD_RUN % WORKLOAD_ANNOTATIONS];
    e.annotation_changed = i % WORKLOAD_RUN == 0;
    e.compile_count = ++workload_state.count[k];
    e.compile_time_us = 1000 + ((uint32_t)r >> 2) % 499001;
    e.cumulative_compile_time_us = workload_state.total_us[k] += e.compile_time_us;
    e.used_persistent_cache = (r & 3) == 0;
    return e;
}

/* Monotonic seconds. */
static inline double now_s(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

#endif
