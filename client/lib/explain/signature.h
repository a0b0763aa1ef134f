/*
 * The library's own copy of a signature: one allocation, which never changes. Its text is on one
 * line and short. What was cut ends in a digest of the whole, so that texts differ if they did.
 */
#pragma once

#include "base/words.h"
#include "client/lib/xlact.h"

enum {
    SIGNATURE_MAX_TERMS = 1 << 16,
    SIGNATURE_MAX_RANK = 64,
    SIGNATURE_TEXT_MAX_BYTES = 256,
};

/* In the order of their terms. */
enum role {
    ROLE_ARGUMENT,
    ROLE_STRUCTURE,
    ROLE_SETTING,
};

/* A structure or a setting is held as an argument that has only a value. No text is NULL. */
struct term {
    enum role role;
    struct xlact_argument it;
    uint64_t key;     /* a digest of the role and the path */
    uint64_t content; /* and one of all the rest */
};

struct signature {
    size_t size_bytes;
    uint64_t object, number;
    size_t length;
    const struct term **by_key;
    struct term terms[];
};

/* Returns 0, -EINVAL for a NULL array, -E2BIG past the limits, or -ENOMEM. free() releases it. */
int signature_new(const struct xlact_signature *given, struct signature **made);

/* A term to a line, as docs/why.md describes. */
void signature_describe(const struct signature *signature, struct words *words);

/* "[16,?,8]" */
void term_describe_shape(const struct term *term, struct words *words);

/* "float32[16,8]", or the value of what is no array. */
void term_describe_type(const struct term *term, struct words *words);
