/* How a change between two signatures is worded, in an event's detail and in reports alike. */
#pragma once

#include "base/words.h"
#include "proto/compiler.pb-c.h"

/* "shape", or NULL for a number that is no cause. */
const char *cause_name(int cause);

/* "shape of `tokens` changed on axis 1" */
void change_describe(struct words *words, int cause, const char *what, const char *where);
