/* The value of a field that is not text, as every output writes it. None needs escaping. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "proto/event.h"

enum {
    SPELLING_BYTES = 24,
};

/* With printf, the numbers alone take longer than all the rest of a query. */
static inline const char *spell_decimal(int64_t number, char digits[static SPELLING_BYTES])
{
    char *at = digits + SPELLING_BYTES - 1;
    *at = '\0';
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    return at;
}

/* The result is a constant, or lies in `digits`. A time stays a number. */
static inline const char *spell_field(enum field_id id, int64_t number,
                                      char digits[static SPELLING_BYTES])
{
    switch (fields[id].type) {
    case TYPE_BOOLEAN:
        return number ? "true" : "false";
    case TYPE_HEX:
        snprintf(digits, SPELLING_BYTES, "%016" PRIx64, (uint64_t)number);
        return digits;
    case TYPE_ENUM:
        return field_choice(id, number) ?: spell_decimal(number, digits);
    default:
        return spell_decimal(number, digits);
    }
}
