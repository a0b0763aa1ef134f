/* A member of TensorFlow's list of XLA activity listeners. */
#pragma once

#include "client/tensorflow/cxx.h"
#include "client/tensorflow/symbols.h"

/* In the order of the listener's vtable. */
enum message_kind {
    MESSAGE_CLUSTERING,
    MESSAGE_COMPILATION,
    MESSAGE_REMARK,
    MESSAGE_KINDS,
};

/* A tensorflow::XlaActivityListener. It must live as long as the process. */
struct listener {
    const struct listener_vtable *vtable;
    status_word ok;

    /* On any thread, under a lock that every XLA launch takes. NULL bytes could not be had. */
    void (*receive)(struct listener *listener, enum message_kind kind, const uint8_t *bytes,
                    size_t size);
};

extern struct symbol listener_symbols[];

/* Sets the listener's vtable and hands it to TensorFlow. */
void listener_register(struct listener *listener);
