/* What a study's figures mean: the things to fix, and whether compilation is a problem at all. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Adds its `findings`, the costliest first, and its `verdict`. `of_a_part` says that filters chose
 * some of the events, such as those of one step. */
void findings_add(json_t *study, bool of_a_part);
