/*
 * The main program of each contestant's producer: `emit N [PACE_US]`. It prints the epoch seconds
 * at the first event, the nanoseconds that each took, and the name and count of the last. With a
 * pace, it prints instead the monotonic seconds at which each was recorded.
 */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

typedef void recorder(const struct workload_event *event);

static inline void emit_paced(long count, useconds_t pace_us, recorder *record)
{
    for (long i = 0; i < count; i++) {
        struct workload_event event = workload_next();
        printf("%.6f\n", now_s());
        record(&event);
        usleep(pace_us);
    }
}

__attribute__((always_inline)) static inline void emit(int argc, char **argv, recorder *record)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    workload_init();
    if (argc > 2 || count < 1) {
        emit_paced(count, count < 1 ? 0 : (useconds_t)strtol(argv[2], NULL, 10), record);
        return;
    }

    struct workload_event event;
    struct timespec epoch;
    clock_gettime(CLOCK_REALTIME, &epoch);
    double start_s = now_s();
    for (long i = 0; i < count; i++) {
        event = workload_next();
        record(&event);
    }
    double each_ns = (now_s() - start_s) * 1e9 / (double)count;
    printf("%ld.%09ld %.1f %s %d\n", (long)epoch.tv_sec, epoch.tv_nsec, each_ns, event.name,
           event.compile_count);
}
