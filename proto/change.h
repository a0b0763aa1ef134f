/* How changes between signatures, and storms, are worded: in events and in reports alike. */
#pragma once

#include <stdbool.h>

#include "base/words.h"
#include "proto/compiler.pb-c.h"

/* "shape", or NULL for a number that is no cause. */
const char *cause_name(int cause);

/* "shape of `tokens` changed on axis 1" */
void change_describe(struct words *words, int cause, const char *what, const char *where);

/* "10 traces took 85 ms", which a storm's remark begins with. */
void storm_describe(struct words *words, bool of_traces, int count, int64_t time_us);

/* That time, if the remark is of traces, which have no events of their own to add up; else -1. */
int64_t storm_trace_time_us(const char *remark);
