/* Once in each process, which pthread_once is not: a forked child has its own events to send. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

struct once {
    _Atomic pid_t pid;
};

/* True for the first caller in this process. The others do not wait for it. */
static inline bool once_claim(struct once *once)
{
    pid_t pid = getpid();
    return atomic_exchange(&once->pid, pid) != pid;
}
