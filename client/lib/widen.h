/* How a public struct can grow without breaking the programs that are already built. */
#pragma once

#include <string.h>

/* A struct from an older header is copied, with zeros for the fields that it lacks. */
static inline const void *widen(const void *given, size_t size, void *full, size_t full_size)
{
    if (!given || size >= full_size)
        return given;
    return memcpy(memset(full, 0, full_size), given, size);
}
