/* Records N events. Prints: epoch seconds at the first one, ns per event, and
 * the name and compile count that identify the last one. */
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-journal.h>

#include "workload.h"

#define FIELD(k, ...)                                                   \
    {                                                                   \
        text[k], (size_t)snprintf(text[k], sizeof text[k], __VA_ARGS__) \
    }

int main(int argc, char **argv)
{
    long n = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (n < 1) {
        fputs("journald_emit: needs N > 0\n", stderr);
        return 1;
    }
    workload_init();

    struct workload_event e;
    struct timespec epoch;
    clock_gettime(CLOCK_REALTIME, &epoch);
    double start = now_s();
    for (long i = 0; i < n; i++) {
        e = workload_next();
        char text[6][64];
        struct iovec fields[6] = {
            FIELD(0, "MESSAGE=%s", e.name),
            FIELD(1, "ANNOTATION=%s", e.annotation),
            FIELD(2, "COMPILE_COUNT=%d", e.compile_count),
            FIELD(3, "COMPILE_TIME_US=%lld", (long long)e.compile_time_us),
            FIELD(4, "CUMULATIVE_COMPILE_TIME_US=%lld", (long long)e.cumulative_compile_time_us),
            FIELD(5, "USED_PERSISTENT_CACHE=%d", e.used_persistent_cache),
        };
        int rc = sd_journal_sendv(fields, 6);
        if (rc < 0) {
            fprintf(stderr, "journald_emit: %s\n", strerror(-rc));
            return 1;
        }
    }
    double ns = (now_s() - start) * 1e9 / (double)n;
    printf("%ld.%09ld %.1f %s %d\n", (long)epoch.tv_sec, epoch.tv_nsec, ns, e.name,
           e.compile_count);
    return 0;
}
