#include "client/tensorflow/listener.h"

#include <errno.h>

#include "base/cleanup.h"

struct listener_vtable {
    status_word *(*listen[MESSAGE_KINDS])(status_word *result, struct listener *listener,
                                          const void *message);
    void (*flush)(struct listener *listener);
    void (*destroy)(struct listener *listener);
    void (*destroy_and_free)(struct listener *listener);
};

static void (*add_to_list)(struct listener **unique_ptr);
static cxx_byte_size *byte_size[MESSAGE_KINDS];

struct symbol listener_symbols[] = {
    {"_ZN10tensorflow27RegisterXlaActivityListenerESt10unique_ptr"
     "INS_19XlaActivityListenerESt14default_deleteIS1_EE",
     &add_to_list},
    {"_ZNK10tensorflow25XlaAutoClusteringActivity12ByteSizeLongEv", &byte_size[MESSAGE_CLUSTERING]},
    {"_ZNK10tensorflow25XlaJitCompilationActivity12ByteSizeLongEv",
     &byte_size[MESSAGE_COMPILATION]},
    {"_ZNK10tensorflow21XlaOptimizationRemark12ByteSizeLongEv", &byte_size[MESSAGE_REMARK]},
    {CXX_SERIALIZE},
    {0},
};

/* Any status but OK would fail the user's op. */
static status_word *listen(status_word *result, struct listener *listener, enum message_kind kind,
                           const void *message)
{
    int host_errno = errno;
    size_t size;
    AUTO(free) uint8_t *bytes = cxx_serialize(message, byte_size[kind], &size);
    listener->receive(listener, kind, bytes, size);
    errno = host_errno;
    *result = listener->ok;
    return result;
}

static status_word *listen_clustering(status_word *result, struct listener *listener,
                                      const void *message)
{
    return listen(result, listener, MESSAGE_CLUSTERING, message);
}
CXX_DEFINE_ENTRY(listen_clustering);

static status_word *listen_compilation(status_word *result, struct listener *listener,
                                       const void *message)
{
    return listen(result, listener, MESSAGE_COMPILATION, message);
}
CXX_DEFINE_ENTRY(listen_compilation);

static status_word *listen_remark(status_word *result, struct listener *listener,
                                  const void *message)
{
    return listen(result, listener, MESSAGE_REMARK, message);
}
CXX_DEFINE_ENTRY(listen_remark);

/* libxlact flushes by itself at exit, and the listener owns nothing. */
static void do_nothing(struct listener *listener)
{
}

void listener_register(struct listener *listener)
{
    static const struct listener_vtable vtable = {
        .listen = {CXX_ENTRY(listen_clustering), CXX_ENTRY(listen_compilation),
                   CXX_ENTRY(listen_remark)},
        .flush = do_nothing,
        .destroy = do_nothing,
        .destroy_and_free = do_nothing,
    };
    listener->vtable = &vtable;
    add_to_list(&listener);
}
