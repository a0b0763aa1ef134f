/* xxHash, compiled in place so that libxlact gains no dependency, and uthash on top of it. */
#pragma once

#include <stdint.h>
#include <sys/auxv.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

/* Seeded from the kernel's per-process random bytes, so that no peer can aim at one bucket. */
static inline uint64_t hash_seed(void)
{
    static _Atomic uint64_t seed;
    if (!seed)
        seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16) | 1;
    return seed;
}

static inline unsigned hash_key(const void *key, size_t size)
{
    return (unsigned)XXH3_64bits_withSeed(key, size, hash_seed());
}

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_key((key), (size)))
#include <uthash.h>

/* Empties a table whose entries are single allocations. */
#define HASH_FREE_ALL(table)                       \
    do {                                           \
        __typeof__(table) entry_ = (table), next_; \
        HASH_CLEAR(hh, table);                     \
        for (; entry_; entry_ = next_) {           \
            next_ = entry_->hh.next;               \
            free(entry_);                          \
        }                                          \
    } while (0)
