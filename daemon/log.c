#include "daemon/log.h"

#include "base/clock.h"

enum {
    LINES_PER_WINDOW = 30,
};

#define WINDOW_NS (60 * NS_PER_S)

bool log_allows(struct log_limit *limit)
{
    int64_t now_ns = monotonic_ns();
    if (now_ns >= limit->window_end_ns)
        *limit = (struct log_limit){.window_end_ns = now_ns + WINDOW_NS};
    if (limit->lines > LINES_PER_WINDOW)
        return false;
    if (limit->lines++ < LINES_PER_WINDOW)
        return true;
    journal_say(LOG_WARNING,
                "leaving more such lines out for up to a minute; `xlact status` counts them");
    return false;
}
