/*
 * What padding would do for a function whose shapes change. Its compilations are played again with
 * each varying axis padded, and those that then have the signature of an earlier one are saved.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* One compilation. */
struct sample {
    char *signature;
    int64_t process, time_us;
    bool is_inevitable; /* its signature does not show what brought it about */
};

/*
 * Takes the compilations in order. Returns the `padding` that docs/why.md describes, or NULL if it
 * saves nothing. `partial` says that the compiler may have met other sizes without compiling, and
 * `of_one` that the samples are those of one process among several.
 */
json_t *padding_plan(const struct sample *samples, size_t count, bool partial, bool of_one);
