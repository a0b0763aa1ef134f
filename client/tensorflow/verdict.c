#include "client/tensorflow/verdict.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

struct verdict verdict_failure(const char *format, ...)
{
    struct verdict verdict = {0};
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it misses va_start after its first file
    vsnprintf(verdict.failure, sizeof verdict.failure, format, arguments);
    va_end(arguments);
    return verdict;
}

struct verdict verdict_crash(int status)
{
    return WIFSIGNALED(status)
               ? verdict_failure("the self-check crashed: %s", strsignal(WTERMSIG(status)))
               : verdict_failure("the self-check ended early");
}
