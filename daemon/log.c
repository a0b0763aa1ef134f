#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    LINES_PER_WINDOW = 30,
};

#define WINDOW_NS (60 * NS_PER_S)

void log_line(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_complain("xlactd", line);
}

bool log_allows(struct log_limit *limit)
{
    int64_t now_ns = monotonic_ns();
    if (now_ns >= limit->window_end_ns)
        *limit = (struct log_limit){.window_end_ns = now_ns + WINDOW_NS};
    if (limit->lines > LINES_PER_WINDOW)
        return false;
    if (limit->lines++ < LINES_PER_WINDOW)
        return true;
    log_line("leaving more such lines out for up to a minute; `xlact status` counts them");
    return false;
}
