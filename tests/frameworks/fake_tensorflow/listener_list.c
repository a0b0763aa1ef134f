/*
 * A library with the symbols and calling convention of TensorFlow's listener list, whose messages
 * are any bytes that a test chooses. OK_WORD is its word for OK, and FAULT says how it departs
 * from the real one. Each process that loads it appends its pid to the file LOAD_LOG.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef FAULT /* as when it is linted */
#define FAULT NONE
#define OK_WORD 1
#define LOAD_LOG "loads"
#endif

enum fault {
    NONE,
    CRASHES,
    HANGS,
    EXITS,
    SWAPS_METHODS,
    GARBLES_BYTES,
    RETURNS_A_POINTER,
    CRASHES_AT_EXIT,
};

struct message {
    const void *bytes;
    size_t size;
};

/* It is too large for registers, so C returns it as C++ does a status. */
struct status {
    uintptr_t word, unused[2];
};

struct listener {
    const struct {
        struct status (*listen[3])(struct listener *, const struct message *);
        void (*flush)(struct listener *);
    } * vtable;
};

static const enum fault fault = FAULT;
static struct listener *listeners[8];
static size_t n_listeners;

static void flush_all(void)
{
    for (size_t i = 0; i < n_listeners; i++) {
        if (fault == CRASHES_AT_EXIT)
            raise(SIGTRAP);
        listeners[i]->vtable->flush(listeners[i]);
    }
}

__attribute__((constructor)) static void start(void)
{
    atexit(flush_all);
    int log = open(LOAD_LOG, O_WRONLY | O_APPEND | O_CREAT, 0600);
    dprintf(log, "%d\n", getpid());
    close(log);
}

static uintptr_t broadcast(int kind, const struct message *message)
{
    if (fault == RETURNS_A_POINTER)
        return (uintptr_t)listeners;
    for (size_t i = 0; i < n_listeners; i++) {
        int method = fault == SWAPS_METHODS ? 2 - kind : kind;
        uintptr_t status = listeners[i]->vtable->listen[method](listeners[i], message).word;
        if (status != OK_WORD)
            return status;
    }
    return OK_WORD;
}

bool send_bytes(int kind, const void *bytes, size_t size)
{
    return broadcast(kind, &(struct message){bytes, size}) == OK_WORD || fault == RETURNS_A_POINTER;
}

#ifndef LACKS_REGISTRATION
void add(struct listener **listener) __asm__(
    "_ZN10tensorflow27RegisterXlaActivityListenerESt10unique_ptr"
    "INS_19XlaActivityListenerESt14default_deleteIS1_EE");
void add(struct listener **listener)
{
    for (int fd = STDOUT_FILENO; fault != NONE && fd <= STDERR_FILENO; fd++)
        dprintf(fd, "noise that the job's output must not show\n");
    if (fault == CRASHES)
        raise(SIGTRAP);
    if (fault == EXITS)
        exit(0);
    while (fault == HANGS)
        pause();
    listeners[n_listeners++] = *listener;
    *listener = NULL;
}
#endif

bool parse(struct message *message, const void *bytes,
           int size) __asm__("_ZN6google8protobuf11MessageLite14ParseFromArrayEPKvi");
bool parse(struct message *message, const void *bytes, int size)
{
    *message = (struct message){bytes, (size_t)size};
    return true;
}

bool serialize(const struct message *message, void *bytes,
               int size) __asm__("_ZNK6google8protobuf11MessageLite16SerializeToArrayEPvi");
bool serialize(const struct message *message, void *bytes, int size)
{
    memcpy(bytes, message->bytes, (size_t)size);
    if (fault == GARBLES_BYTES)
        memset(bytes, 0xff, (size_t)size);
    return true;
}

/* The caller has room for a status of one word. */
#ifdef __aarch64__
#define RETURNING_STATUS(function, name)                                             \
    __asm__(".pushsection .text\n.global " name "\n.type " name ", %function\n" name \
            ":\nmov x1, x0\nmov x0, x8\nb " #function "\n.popsection")
#else
#define RETURNING_STATUS(function, name)                                      \
    void export_##function(uintptr_t *, const struct message *) __asm__(name) \
        __attribute__((alias(#function)))
#endif

#define MESSAGE(kind, type, broadcast_name)                                          \
    size_t size_##kind(const struct message *) __asm__("_ZNK10tensorflow" type       \
                                                       "12ByteSizeLongEv");          \
    size_t size_##kind(const struct message *message)                                \
    {                                                                                \
        return message->size;                                                        \
    }                                                                                \
    void construct_##kind(struct message *) __asm__("_ZN10tensorflow" type           \
                                                    "C1EPN6google8protobuf5ArenaE"); \
    void construct_##kind(struct message *message)                                   \
    {                                                                                \
        *message = (struct message){"", 0};                                          \
    }                                                                                \
    void broadcast_##kind(uintptr_t *status, const struct message *message)          \
    {                                                                                \
        *status = broadcast(kind, message);                                          \
    }                                                                                \
    RETURNING_STATUS(broadcast_##kind, "_ZN10tensorflow" broadcast_name "ENS_" type "E")

MESSAGE(0, "25XlaAutoClusteringActivity", "20BroadcastXlaActivity");
MESSAGE(1, "25XlaJitCompilationActivity", "20BroadcastXlaActivity");
MESSAGE(2, "21XlaOptimizationRemark", "27BroadcastOptimizationRemark");
