/*
 * TensorFlow compiles in two steps on one thread: it lowers a function for the inputs at hand, and
 * a backend builds the result. Its listeners hear only of a success, and only its name and time.
 * This hook wraps both steps. It delivers the start and any failure, and keeps the inputs for the
 * compilation event that the same thread sends next.
 *
 * An auto-cluster that XLA does not implement is no failure: TensorFlow remarks on it, and runs it
 * uncompiled. That shows while it is lowered, so a cluster's start is delivered only afterwards.
 */
#pragma once

#include "base/cleanup.h"
#include "client/tensorflow/inputs.h"
#include "client/tensorflow/symbols.h"

enum {
    DEVICE_NAME_BYTES = 48,
};

struct attempt {
    char *function;                 /* NULL for a single op, which delivers nothing */
    char device[DEVICE_NAME_BYTES]; /* empty if it is not known which of several it is */
    bool has_started;               /* as far as has been delivered */
    int64_t lowering_us, backend_us;
    size_t n_inputs;
    struct input inputs[];
};

extern struct symbol attempts_symbols[];

/* Set it before calls are diverted. At 0, as in the probe, the first compilation searches for it.
 */
extern union attempts_layout {
    uint64_t word;
    struct {
        struct argument_layout argument;
        uint16_t target_offset;
    };
} attempts_layout;

/* The one that this thread has just compiled, once. NULL without the hook. */
struct attempt *attempt_take(void);

void attempt_free(struct attempt *attempt);
DEFINE_AUTO(struct attempt *, attempt_free)
