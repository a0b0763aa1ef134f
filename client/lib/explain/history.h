/*
 * What this process has compiled, by function, and so why it compiles one again. Any thread. A
 * forked child keeps it, as it keeps the compiled code.
 *
 * A function keeps its last 64 signatures, as far as they fit in 1 MiB, and always two. Past 32 MiB
 * in all, the function that compiled longest ago forgets its signatures. Past 65,536 functions, new
 * ones are not followed. Whatever needed a forgotten signature gets the cause `unknown`.
 */
#pragma once

#include "client/lib/explain/difference.h"

/* Starts zeroed. */
struct verdict {
    enum xlact_cause cause;
    const char *reason; /* for a cause that has no difference; static */
    struct difference difference;
    size_t object_place; /* among those of its function, from 1; 0 if it is not known */

    /* Of the function, this compilation included. */
    int32_t compile_count;
    int64_t cumulative_time_us;
    enum xlact_cause commonest_cause;
    int32_t commonest_count;
    bool storm; /* it keeps compiling, and markedly more than when that was last said */
};

/* Takes `signature`, the copy of the event's own, which is NULL if there could be none. */
void history_add(const struct xlact_compilation *event, struct signature *signature,
                 struct verdict *verdict);
