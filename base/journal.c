#include "base/journal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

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

void journal_say(int priority, const char *format, ...)
{
    char line[1024], prefix[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    snprintf(prefix, sizeof prefix, "<%d>%s", priority, program_invocation_short_name);
    text_complain(goes_to_journal() ? prefix : program_invocation_short_name, line);
}
