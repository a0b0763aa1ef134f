/* Random identifiers for producers, runs and stores. */
#pragma once

#include <stdint.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"

/* Never 0. The clock and the pid keep it distinct where the kernel has no randomness yet. */
static inline uint64_t identifier_new(void)
{
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = (uint64_t)realtime_ns() ^ (uint64_t)getpid() << 40;
    return random ?: 1;
}
