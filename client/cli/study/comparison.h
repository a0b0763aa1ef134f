/*
 * What differs between two studies. Functions are matched by name and file, in the order of their
 * lines, so that it does not matter if those moved; and then by name without a generated number.
 */
#pragma once

#include <jansson.h>

/* A new array of the changes, as docs/report.md describes. */
json_t *comparison_make(const json_t *before, const json_t *after);
