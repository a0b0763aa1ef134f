/*
 * What padding would do for a function whose shapes change. Its compilations are played again with
 * each varying axis padded, and those that then have the signature of an earlier one are saved.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/*
 * `samples` are the compilations in order, each with a `signature`, a `process`, a `cause`,
 * `inevitable` if a guard failed or only a derived input changed, and `compile_time_us`. Returns
 * the `padding` that docs/why.md describes, or NULL if it saves nothing. `partial` says that the
 * compiler may have met other sizes without compiling, and `of_one` that the samples are those of
 * one process among several.
 */
json_t *padding_plan(const json_t *samples, bool partial, bool of_one);
