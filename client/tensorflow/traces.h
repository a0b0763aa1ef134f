/*
 * What Python saw when it traced each of TensorFlow's functions. Functions compile on threads that
 * must never wait for the GIL, so the facts are copied here beforehand. A cluster gets a copy of
 * its owner's. Past a bound, those that were used longest ago are forgotten. Any thread.
 */
#pragma once

#include "base/cleanup.h"
#include "client/lib/xlact.h"
#include "client/tensorflow/owners.h"

/* One tensor that the function takes. */
struct trace_input {
    const char *node; /* as the function's graph names it */
    const char *path; /* in angle brackets, if it is none of the user's arguments */
    int32_t argument; /* in the signature, or -1 */
    bool is_open;     /* the trace does not fix its shape */
};

struct trace {
    const char *function; /* TensorFlow's name */
    const char *name;     /* the user's, or "" */
    const char *site;
    int64_t duration_us;
    bool is_hollow; /* the signature is not whole */
    struct xlact_signature signature;
    const struct trace_input *inputs;
    size_t n_inputs;
};

XLACT_API void xlact_tensorflow_trace(const struct trace *trace);

/* Says whether Python hands over every trace that it makes. */
XLACT_API void xlact_tensorflow_follow_traces(bool is_following);

void traces_init(void);
void traces_add_cluster(const struct owned_cluster *cluster);

/* If not, a function without a trace may be a retrace of any other. */
bool traces_are_complete(void);

/* NULL if there is none. It lasts until it is released. */
const struct trace *trace_find(const char *function);

/* The trace's duration for its first caller, and 0 for the others. */
int64_t trace_take_duration_us(const struct trace *trace);

void trace_release(const struct trace *trace);
DEFINE_AUTO(const struct trace *, trace_release)
