/* What differs between two signatures, and so why the later one was compiled. */
#pragma once

#include "client/lib/explain/signature.h"

enum {
    CHANGES_MAX = 8,
    CHANGE_TEXT_BYTES = 2 * SIGNATURE_TEXT_MAX_BYTES,
};

struct change {
    enum xlact_cause cause;
    char what[CHANGE_TEXT_BYTES], where[16];
    char before[CHANGE_TEXT_BYTES], after[CHANGE_TEXT_BYTES]; /* a guard's text is `after` alone */
};

/* Starts zeroed. */
struct difference {
    size_t count; /* of all changes */
    struct change
        changes[CHANGES_MAX]; /* the most telling first, and else in the signature's order */
};

/*
 * 0 if they are equal. Any number of changes of one kind is nearer than two kinds of change, and
 * any change under the same settings is nearer than a change of setting.
 */
uint64_t difference_distance(const struct signature *before, const struct signature *after);

/* With a `guard`, only the changes that it tests. */
void difference_find(struct difference *difference, const struct signature *before,
                     const struct signature *after, const struct xlact_guard *guard);

/* For a failed guard that no change accounts for. */
void difference_add_guard(struct difference *difference, const struct xlact_guard *guard);

void difference_describe(const struct difference *difference, struct words *words);
