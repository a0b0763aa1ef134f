/*
 * A hook lists what it needs of TensorFlow in a table, which ends with an empty entry. A table is
 * resolved whole before any call is diverted. One thread at a time.
 */
#pragma once

#include "client/tensorflow/verdict.h"

/* In a name: abseil's namespace, whose date each build has for itself. */
#define SYMBOL_ABSEIL "4absl12lts_########"

struct symbol {
    const char *name;
    void *variable; /* the pointer that gets its address */
    void *wrapper;  /* what TensorFlow is to call in its place, or NULL */
    void **slot;
};

/* `library` is a handle of libtensorflow_cc. Changes nothing in it. */
struct verdict symbols_resolve(struct symbol *table, void *library);

/* In the table's order. After a failure the wrappers before it stay, so they must do no harm. */
struct verdict symbols_divert(const struct symbol *table);
