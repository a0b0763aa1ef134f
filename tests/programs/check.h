/* For programs that a test judges by their exit status. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <xlact.h>

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

static inline _Noreturn void check_failed(const char *condition, const char *file, int line)
{
    // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it is the program's last act
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

static inline int broadcast_numbered(const char *name, int32_t number)
{
    return xlact_broadcast_compilation(&(struct xlact_compilation){
        .name = name, .compile_count = number, .compile_time_us = 1000 + number % 1000});
}

static inline void check_child(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
