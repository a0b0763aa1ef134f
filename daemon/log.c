#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    LINES_PER_WINDOW = 30,
};

#define WINDOW_NS (60 * NS_PER_S)

/* The variable is inherited by processes whose stderr leads elsewhere. */
static bool goes_to_journal(void)
{
    struct stat status;
    char own[48];
    if (fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(getenv("JOURNAL_STREAM") ?: "", own) == 0;
}

void log_line(int priority, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char prefix[] = "<0>xlactd";
    prefix[1] = (char)('0' + priority);
    text_complain(goes_to_journal() ? prefix : "xlactd", line);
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
    log_line(LOG_WARNING,
             "leaving more such lines out for up to a minute; `xlact status` counts them");
    return false;
}
