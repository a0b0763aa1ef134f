#define SD_JOURNAL_SUPPRESS_LOCATION
#include <string.h>
#include <systemd/sd-journal.h>

#include "emitter.h"

#define FIELD(k, ...)                                                   \
    {                                                                   \
        text[k], (size_t)snprintf(text[k], sizeof text[k], __VA_ARGS__) \
    }

static inline void record(const struct workload_event *event)
{
    char text[6][64];
    struct iovec fields[6] = {
        FIELD(0, "MESSAGE=%s", event->name),
        FIELD(1, "ANNOTATION=%s", event->annotation),
        FIELD(2, "COMPILE_COUNT=%d", event->compile_count),
        FIELD(3, "COMPILE_TIME_US=%lld", (long long)event->compile_time_us),
        FIELD(4, "CUMULATIVE_COMPILE_TIME_US=%lld", (long long)event->cumulative_compile_time_us),
        FIELD(5, "USED_PERSISTENT_CACHE=%d", event->used_persistent_cache),
    };
    int r = sd_journal_sendv(fields, 6);
    if (r < 0) {
        fprintf(stderr, "journald_emit: %s\n", strerror(-r));
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    emit(argc, argv, record);
    return 0;
}
