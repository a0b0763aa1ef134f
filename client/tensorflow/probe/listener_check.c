/*
 * Learns the word for OK from a broadcast, then sends each message round two listeners: the second
 * is reached only if TensorFlow takes the first one's answer for OK.
 */
#include <string.h>

#include "base/cleanup.h"
#include "client/tensorflow/listener.h"
#include "client/tensorflow/probe/checks.h"

enum {
    MESSAGE_OBJECT_BYTES = 4096,
};

static const struct sample {
    const char *what;
    const char *bytes; /* with no zero among them */
} samples[MESSAGE_KINDS] = {
    {"clustering", "\x08\x02\x10\x01\x1a\x0b\x08\x03\x10\x05\x1a\x05\x0a\x01x\x10\x05"},
    {"compilation", "\x0a\x05probe\x10\x02\x18\x03\x20\x04"},
    {"remark", "\x08\x02\x12\x05probe"},
};

static void (*construct[MESSAGE_KINDS])(void *message, void *arena);
static void (*send[MESSAGE_KINDS])(status_word *result, void *message);
static bool (*parse)(void *message, const void *bytes, int size);

static struct symbol symbols[] = {
    {"_ZN10tensorflow25XlaAutoClusteringActivityC1EPN6google8protobuf5ArenaE",
     &construct[MESSAGE_CLUSTERING]},
    {"_ZN10tensorflow25XlaJitCompilationActivityC1EPN6google8protobuf5ArenaE",
     &construct[MESSAGE_COMPILATION]},
    {"_ZN10tensorflow21XlaOptimizationRemarkC1EPN6google8protobuf5ArenaE",
     &construct[MESSAGE_REMARK]},
    {"_ZN10tensorflow20BroadcastXlaActivityENS_25XlaAutoClusteringActivityE",
     &send[MESSAGE_CLUSTERING]},
    {"_ZN10tensorflow20BroadcastXlaActivityENS_25XlaJitCompilationActivityE",
     &send[MESSAGE_COMPILATION]},
    {"_ZN10tensorflow27BroadcastOptimizationRemarkENS_21XlaOptimizationRemarkE",
     &send[MESSAGE_REMARK]},
    {"_ZN6google8protobuf11MessageLite14ParseFromArrayEPKvi", &parse},
    {0},
};

struct witness {
    struct listener listener;
    unsigned calls, intact[MESSAGE_KINDS];
};

static status_word broadcast(enum message_kind kind)
{
    _Alignas(64) uint8_t message[MESSAGE_OBJECT_BYTES] = {0};
    construct[kind](message, NULL);
    status_word status = UINTPTR_MAX;
    if (parse(message, samples[kind].bytes, (int)strlen(samples[kind].bytes)))
        CXX_CALL(send[kind], &status, message);
    return status;
}

static void witness_receive(struct listener *listener, enum message_kind kind, const uint8_t *bytes,
                            size_t size)
{
    struct witness *witness = (struct witness *)listener;
    const char *sent = samples[kind].bytes;
    witness->calls++;
    witness->intact[kind] += bytes && size == strlen(sent) && memcmp(bytes, sent, size) == 0;
}

struct verdict check_listener(void *library)
{
    static struct witness witnesses[2];
    struct verdict verdict = symbols_resolve(symbols, library);
    if (*verdict.failure)
        return verdict;

    status_word ok = broadcast(MESSAGE_COMPILATION);
    if (ok >= STATUS_INLINE_LIMIT)
        return verdict_failure("its status has an unknown form");
    for (size_t i = 0; i < ARRAY_LENGTH(witnesses); i++) {
        witnesses[i].listener = (struct listener){.ok = ok, .receive = witness_receive};
        listener_register(&witnesses[i].listener);
    }

    for (unsigned kind = 0; kind < MESSAGE_KINDS; kind++) {
        if (broadcast(kind) != ok)
            return verdict_failure("it rejects a listener's answer to a %s", samples[kind].what);
        for (size_t i = 0; i < ARRAY_LENGTH(witnesses); i++)
            if (witnesses[i].calls != kind + 1 || witnesses[i].intact[kind] != 1)
                return verdict_failure("a %s does not reach its listeners intact",
                                       samples[kind].what);
    }
    return (struct verdict){.learned = ok};
}
