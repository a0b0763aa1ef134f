/*
 * The self-checks that have passed, a small file for each build and hook under
 * $XDG_CACHE_HOME/xlact. A wrong word would crash the job, so an entry carries a checksum, and only
 * a directory that is the user's alone is used. Any trouble is a miss.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool cache_read(uint64_t identity, uint64_t *learned);
void cache_write(uint64_t identity, uint64_t learned);
