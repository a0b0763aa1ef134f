#include "client/tensorflow/attach.h"

#include <errno.h>

#include "client/tensorflow/callers.h"
#include "client/tensorflow/convert.h"
#include "client/tensorflow/self_check.h"

static void *(*python_thread)(void);

/* A Python thread speaks for itself, even when it has no annotation and another thread has one. */
static void receive(struct abi_listener *listener, enum message_kind kind, const uint8_t *bytes,
                    size_t size)
{
    bool on_behalf = !python_thread() && !*xlact_annotation_get();
    size_t mark = on_behalf ? callers_adopt() : 0;
    convert_and_broadcast(kind, bytes, size);
    if (on_behalf)
        xlact_annotation_pop(mark);
}

static struct verdict attach(int timeout_ms)
{
    static struct abi abi;
    static struct abi_listener listener = {.abi = &abi, .receive = receive};

    struct libraries libraries;
    int r = libraries_find(&libraries);
    if (r < 0)
        return verdict_failure(r == -ENOENT ? "it has loaded no libtensorflow_cc"
                                            : "it needs too many libraries");
    const char *missing = abi_resolve(&abi, libraries.handle);
    if (missing)
        return verdict_failure("it lacks %s", missing);

    struct verdict verdict = self_check(&libraries, timeout_ms);
    if (!*verdict.failure) {
        callers_init();
        listener.ok = verdict.ok;
        abi_register(&listener);
    }
    return verdict;
}

const char *xlact_tensorflow_attach(void *(*interpreter_thread)(void), int timeout_ms)
{
    static struct verdict verdict;
    if (!python_thread) {
        python_thread = interpreter_thread;
        verdict = attach(timeout_ms);
    }
    return *verdict.failure ? verdict.failure : NULL;
}
