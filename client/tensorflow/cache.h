/*
 * The builds that have passed the self-check, one small file each under $XDG_CACHE_HOME/xlact.
 * A wrong word would crash the job, so an entry carries a checksum, and only a directory that is
 * the user's alone is used. Any trouble is a miss.
 */
#pragma once

#include "client/tensorflow/abi.h"

bool cache_read(uint64_t identity, status_word *ok);
void cache_write(uint64_t identity, status_word ok);
