/* Reads the arrays back out of a stored signature, whose lines are like "x: float32[16,8]". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ARRAY_MAX_RANK = 64,
};

/* Starts zeroed, but for `rest`, which is the signature. It borrows from that. */
struct signature_reader {
    const char *rest;
    uint64_t skeleton; /* a digest of all that has been passed, but the sizes */

    /* The last array. */
    const char *path;
    size_t path_length;
    size_t rank;
    int64_t sizes[ARRAY_MAX_RANK]; /* -1 for one that is left open */
    int64_t copies;                /* the line may stand for several */
};

/* Moves to the next array, past inputs that the compiler derived, which follow the rest. False at
 * the end. */
bool signature_next_array(struct signature_reader *reader);
