/*
 * Tries the listener on a TensorFlow build, in a process whose crash costs nothing. It learns the
 * word for OK from a broadcast, then sends each message round two listeners: the second is reached
 * only if TensorFlow takes the first one's answer for OK.
 */
#include "client/tensorflow/probe.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/cleanup.h"

enum {
    MESSAGE_OBJECT_BYTES = 4096,
    INLINE_STATUS_LIMIT = 4096, /* a larger word is a pointer, and means nothing in the job */
};

static const struct sample {
    const char *what, *construct, *broadcast;
    const char *bytes; /* with no zero among them */
} samples[MESSAGE_KINDS] = {
    {"clustering", "_ZN10tensorflow25XlaAutoClusteringActivityC1EPN6google8protobuf5ArenaE",
     "_ZN10tensorflow20BroadcastXlaActivityENS_25XlaAutoClusteringActivityE",
     "\x08\x02\x10\x01\x1a\x0b\x08\x03\x10\x05\x1a\x05\x0a\x01x\x10\x05"},
    {"compilation", "_ZN10tensorflow25XlaJitCompilationActivityC1EPN6google8protobuf5ArenaE",
     "_ZN10tensorflow20BroadcastXlaActivityENS_25XlaJitCompilationActivityE",
     "\x0a\x05probe\x10\x02\x18\x03\x20\x04"},
    {"remark", "_ZN10tensorflow21XlaOptimizationRemarkC1EPN6google8protobuf5ArenaE",
     "_ZN10tensorflow27BroadcastOptimizationRemarkENS_21XlaOptimizationRemarkE",
     "\x08\x02\x12\x05probe"},
};

struct witness {
    struct abi_listener listener;
    unsigned calls, intact[MESSAGE_KINDS];
};

static struct verdict verdict = {.failure = "it ends the process"};

__attribute__((noreturn)) static void report(void)
{
    _exit(write(PROBE_VERDICT_FD, &verdict, sizeof verdict) != sizeof verdict);
}

__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict.failure, sizeof verdict.failure, format, arguments);
    va_end(arguments);
    report();
}

static void *require(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        fail("it lacks %s", name);
    return symbol;
}

/* The job's loader may have found a dependency where this one would not look. */
static void *load(char **paths, int count)
{
    for (int i = 0; i < count - 1; i++)
        if (!dlopen(basename(paths[i]), RTLD_LAZY | RTLD_NOLOAD))
            dlopen(paths[i], RTLD_LAZY);
    void *library = dlopen(paths[count - 1], RTLD_LAZY);
    if (!library)
        fail("it does not load alone: %s", dlerror());
    return library;
}

static status_word broadcast(void *library, enum message_kind kind)
{
    const struct sample *sample = &samples[kind];
    void (*construct)(void *message, void *arena) = require(library, sample->construct);
    void (*send)(status_word * result, void *message) = require(library, sample->broadcast);
    bool (*parse)(void *message, const void *bytes, int size) =
        require(library, "_ZN6google8protobuf11MessageLite14ParseFromArrayEPKvi");

    _Alignas(64) uint8_t message[MESSAGE_OBJECT_BYTES] = {0};
    construct(message, NULL);
    if (!parse(message, sample->bytes, (int)strlen(sample->bytes)))
        fail("it cannot parse a %s", sample->what);
    status_word status = UINTPTR_MAX;
    send(&status, message);
    return status;
}

static void witness_receive(struct abi_listener *listener, enum message_kind kind,
                            const uint8_t *bytes, size_t size)
{
    struct witness *witness = (struct witness *)listener;
    const char *sent = samples[kind].bytes;
    witness->calls++;
    witness->intact[kind] += bytes && size == strlen(sent) && memcmp(bytes, sent, size) == 0;
}

static void check(void *library)
{
    static struct abi abi;
    static struct witness witnesses[2];
    const char *missing = abi_resolve(&abi, library);
    if (missing)
        fail("it lacks %s", missing);

    verdict.ok = broadcast(library, MESSAGE_COMPILATION);
    if (verdict.ok >= INLINE_STATUS_LIMIT)
        fail("its status has an unknown form");
    for (size_t i = 0; i < ARRAY_LENGTH(witnesses); i++) {
        witnesses[i].listener =
            (struct abi_listener){.abi = &abi, .ok = verdict.ok, .receive = witness_receive};
        abi_register(&witnesses[i].listener);
    }

    for (unsigned kind = 0; kind < MESSAGE_KINDS; kind++) {
        if (broadcast(library, kind) != verdict.ok)
            fail("it rejects a listener's answer to a %s", samples[kind].what);
        for (size_t i = 0; i < ARRAY_LENGTH(witnesses); i++)
            if (witnesses[i].calls != kind + 1 || witnesses[i].intact[kind] != 1)
                fail("a %s does not reach its listeners intact", samples[kind].what);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs(PROBE_NAME " is run by xlact, to check a TensorFlow build.\n", stderr);
        return 2;
    }
    /* A core pattern that is a pipe ignores the limit, but not the flag. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    /* It runs after TensorFlow's exit handler, which calls the listeners once more. */
    atexit(report);
    check(load(argv + 1, argc - 1));
    *verdict.failure = '\0';
    return 0;
}
