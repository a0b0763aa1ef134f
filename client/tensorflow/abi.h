/*
 * TensorFlow's listener list, reached from C through its mangled names and the Itanium C++ ABI.
 * Nothing here is checked by a compiler, so the probe runs all of it before a job does.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Here the hidden pointer to a returned Status is the first argument. AArch64 passes it in x8. */
#ifdef __x86_64__
#define ABI_IS_HANDLED true
#else
#define ABI_IS_HANDLED false
#endif

/* In the order of the listener's vtable. */
enum message_kind {
    MESSAGE_CLUSTERING,
    MESSAGE_COMPILATION,
    MESSAGE_REMARK,
    MESSAGE_KINDS,
};

/* An absl::Status is one word. Which word means OK depends on the version of abseil. */
typedef uintptr_t status_word;

struct abi_listener;

struct abi {
    void (*register_listener)(struct abi_listener **unique_ptr);
    size_t (*byte_size[MESSAGE_KINDS])(const void *message);
    bool (*serialize)(const void *message, void *bytes, int size);
};

/* A tensorflow::XlaActivityListener. It must live as long as the process. */
struct abi_listener {
    const struct abi_vtable *vtable;
    const struct abi *abi;
    status_word ok;

    /* On any thread, under a lock that every XLA launch takes. NULL bytes could not be had. */
    void (*receive)(struct abi_listener *listener, enum message_kind kind, const uint8_t *bytes,
                    size_t size);
};

/* `library` is a handle of libtensorflow_cc. Returns NULL, or the name of a symbol it lacks. */
const char *abi_resolve(struct abi *abi, void *library);

/* Sets the listener's vtable and hands it to TensorFlow. */
void abi_register(struct abi_listener *listener);
