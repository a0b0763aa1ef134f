/* Cleanup attributes, which release a local variable however its block is left. */
#pragma once

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* `AUTO(scan_free) struct scan *scan` needs one DEFINE_AUTO(struct scan *, scan_free). */
#define AUTO(destructor) __attribute__((cleanup(destructor##_at), unused))

#define DEFINE_AUTO(type, destructor)                                          \
    __attribute__((unused)) static inline void destructor##_at(type *variable) \
    {                                                                          \
        if (*variable)                                                         \
            destructor(*variable);                                             \
    }

/* Moves a pointer out of a variable that would otherwise release it. */
#define TAKE(variable)                           \
    ({                                           \
        __typeof__(variable) taken = (variable); \
        (variable) = NULL;                       \
        taken;                                   \
    })

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void close_at(int *fd)
{
    if (*fd >= 0)
        close(take_fd(fd));
}

static inline void free_at(void *variable)
{
    free(*(void **)variable);
}

DEFINE_AUTO(DIR *, closedir)
