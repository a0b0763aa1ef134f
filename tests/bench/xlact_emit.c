/* Records N events. Prints: epoch seconds at the first one, ns per event. */
#include <stdlib.h>
#include <xlact.h>

#include "workload.h"

int main(int argc, char **argv)
{
    long n = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (n < 1) {
        fputs("xlact_emit: needs N > 0\n", stderr);
        return 1;
    }
    workload_init();

    struct timespec epoch;
    clock_gettime(CLOCK_REALTIME, &epoch);
    double start = now_s();
    for (long i = 0; i < n; i++) {
        struct workload_event e = workload_next();
        if (e.annotation_changed) {
            xlact_annotation_pop(0);
            xlact_annotation_push(e.annotation);
        }
        xlact_broadcast_compilation(
            &(struct xlact_compilation){.name = e.name,
                                        .compile_count = e.compile_count,
                                        .compile_time_us = e.compile_time_us,
                                        .cumulative_compile_time_us = e.cumulative_compile_time_us,
                                        .used_persistent_cache = e.used_persistent_cache});
    }
    double ns = (now_s() - start) * 1e9 / (double)n;
    printf("%ld.%09ld %.1f\n", (long)epoch.tv_sec, epoch.tv_nsec, ns);
    return xlact_flush(60000) != 0;
}
