/*
 * Each thread's stack of the kit's calls that are under way. It bounds what callbacks can start,
 * lets a function see that its own callback is calling it, and carries the time of passes outward.
 */
#pragma once

#include <xlact/error.h>

enum call_kind {
    CALL_PIPELINE, /* a run, or a pass */
    CALL_FILTER,
    CALL_GETTER,
};

/* It lives on the caller's stack. */
struct call {
    enum call_kind kind;
    void *subject;
    int64_t recorded_us; /* what pass events inside it account for */
    struct call *outer;
    unsigned depth;
};

/* Returns 0, or -ELOOP or -ENOMEM with nothing to leave. `name` is for the error. */
int call_enter(struct call *call, const char *name, struct xlact_error *error);

/* Adds its recorded time to the call around it. */
void call_leave(struct call *call);

/* The innermost call of a kind around `inner`, or around the caller if that is NULL. */
struct call *call_find(enum call_kind kind, const struct call *inner);
