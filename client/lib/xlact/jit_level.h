/*
 * The JIT level: what a program asks for, and what holds once the compiler's flags have had their
 * say. Any thread may call these at any time. They take no lock.
 */
#ifndef XLACT_JIT_LEVEL_H
#define XLACT_JIT_LEVEL_H

#include <xlact/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This one never grows. */
struct xlact_jit_levels {
    enum xlact_jit_level single_gpu; /* for a graph that runs on one GPU */
    enum xlact_jit_level general;    /* for any other */
};

/*
 * Runs for every question, on the thread that asks. If it asks in turn, it gets the answer that
 * holds without a getter. The shared object that it is in stays loaded.
 */
typedef struct xlact_jit_levels xlact_jit_level_getter(enum xlact_jit_level configured);

/* A process has one getter. Returns -EEXIST for a second, which changes nothing. */
XLACT_API int xlact_register_jit_level_getter(xlact_jit_level_getter *getter,
                                              struct xlact_error *error);

/* The same at load time, at file scope. xlact_load_error() tells of a failure. */
#define XLACT_REGISTER_JIT_LEVEL_GETTER(getter)                                   \
    XLACT_AT_LOAD_(xlact_register_jit_level_getter(xlact_getter_, &xlact_error_), \
                   xlact_jit_level_getter *xlact_getter_ = (getter))

/*
 * Without a getter, both levels are the configured one. Each distinct answer is recorded once in a
 * process. Returns -EINVAL if `configured` is no level, and -ERANGE if the getter's answer is none.
 */
XLACT_API int xlact_get_jit_levels(enum xlact_jit_level configured, struct xlact_jit_levels *levels,
                                   struct xlact_error *error);

#ifdef __cplusplus
}
#endif

#endif
