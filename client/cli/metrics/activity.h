/*
 * Counters of what compilers did. Whoever can reach the port reads them, and any user's job feeds
 * them: so a label is always a word of ours, and every series is there from the start.
 */
#pragma once

#include <stdio.h>

#include "proto/event.h"

#define ACTIVITY_FRAMEWORK_LABELS "tensorflow", "jax", "torch", "other"

enum {
    ACTIVITY_FRAMEWORKS = sizeof((const char *[]){ACTIVITY_FRAMEWORK_LABELS}) / sizeof(char *),
    ACTIVITY_BUCKETS = 9,
    ACTIVITY_CHOICES_MAX = 32, /* of an enum, with room for those of the counters' own */
};

/* Starts zeroed. It has no pointers, and can be saved as it is. */
struct activity {
    struct compilations {
        int64_t by_cause[ACTIVITY_CHOICES_MAX], by_duration[ACTIVITY_BUCKETS];
        int64_t time_us, cache_hits, failures;
    } by_framework[ACTIVITY_FRAMEWORKS];
    int64_t remarks[ACTIVITY_CHOICES_MAX];
};

/* Takes a compilation or a remark. */
void activity_add(struct activity *activity, const struct event_view *event);

void activity_print(const struct activity *activity, FILE *out);
