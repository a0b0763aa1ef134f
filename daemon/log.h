/* The daemon's log: lines on stderr, which systemd passes to the journal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <syslog.h>

/* `priority` is LOG_ERR, LOG_WARNING or LOG_INFO. */
void log_line(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Bounds how much one cause can make the daemon log. Starts zeroed. */
struct log_limit {
    int64_t window_end_ns;
    unsigned lines;
};

bool log_allows(struct log_limit *limit);
