/* What a study's figures mean: the things to fix, and whether compilation is a problem at all. */
#pragma once

#include <jansson.h>

/* Adds its `findings`, the costliest first, and its `verdict`. */
void findings_add(json_t *study);
