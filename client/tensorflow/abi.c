#include "client/tensorflow/abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>

#include "base/cleanup.h"

struct abi_vtable {
    status_word *(*listen[MESSAGE_KINDS])(status_word *result, struct abi_listener *listener,
                                          const void *message);
    void (*flush)(struct abi_listener *listener);
    void (*destroy)(struct abi_listener *listener);
    void (*destroy_and_free)(struct abi_listener *listener);
};

const char *abi_resolve(struct abi *abi, void *library)
{
    static const char *const byte_size[MESSAGE_KINDS] = {
        "_ZNK10tensorflow25XlaAutoClusteringActivity12ByteSizeLongEv",
        "_ZNK10tensorflow25XlaJitCompilationActivity12ByteSizeLongEv",
        "_ZNK10tensorflow21XlaOptimizationRemark12ByteSizeLongEv",
    };
    const char *name = "_ZN10tensorflow27RegisterXlaActivityListenerESt10unique_ptr"
                       "INS_19XlaActivityListenerESt14default_deleteIS1_EE";
    if (!(abi->register_listener = dlsym(library, name)))
        return name;
    for (int kind = 0; kind < MESSAGE_KINDS; kind++)
        if (!(abi->byte_size[kind] = dlsym(library, byte_size[kind])))
            return byte_size[kind];
    name = "_ZNK6google8protobuf11MessageLite16SerializeToArrayEPvi";
    return (abi->serialize = dlsym(library, name)) ? NULL : name;
}

/* Any status but OK would fail the user's op. */
static status_word *listen(status_word *result, struct abi_listener *listener,
                           enum message_kind kind, const void *message)
{
    int host_errno = errno;
    size_t size = listener->abi->byte_size[kind](message);
    AUTO(free) uint8_t *bytes = size < INT_MAX ? malloc(size + 1) : NULL;
    bool serialized = bytes && listener->abi->serialize(message, bytes, (int)size);
    listener->receive(listener, kind, serialized ? bytes : NULL, size);
    errno = host_errno;
    *result = listener->ok;
    return result;
}

static status_word *listen_clustering(status_word *result, struct abi_listener *listener,
                                      const void *message)
{
    return listen(result, listener, MESSAGE_CLUSTERING, message);
}

static status_word *listen_compilation(status_word *result, struct abi_listener *listener,
                                       const void *message)
{
    return listen(result, listener, MESSAGE_COMPILATION, message);
}

static status_word *listen_remark(status_word *result, struct abi_listener *listener,
                                  const void *message)
{
    return listen(result, listener, MESSAGE_REMARK, message);
}

/* libxlact flushes by itself at exit, and the listener owns nothing. */
static void do_nothing(struct abi_listener *listener)
{
}

void abi_register(struct abi_listener *listener)
{
    static const struct abi_vtable vtable = {
        .listen = {listen_clustering, listen_compilation, listen_remark},
        .flush = do_nothing,
        .destroy = do_nothing,
        .destroy_and_free = do_nothing,
    };
    listener->vtable = &vtable;
    listener->abi->register_listener(&listener);
}
