/*
 * One process's recording: its buffer, and the rules for when a job may be made to wait.
 *
 * Broadcasting threads add to the buffer, and the sender thread (sender.c) drains it. Every
 * function but recorder_new() needs the lock, which is never held across a call that can block.
 */
#pragma once

#include <pthread.h>

#include "client/lib/buffer.h"
#include "client/lib/repeats.h"
#include "client/lib/uplink.h"

enum sender_state {
    SENDER_ABSENT,  /* the thread could not be started, or has ended */
    SENDER_BUSY,    /* it will look at the buffer again without being told */
    SENDER_IDLE,    /* it sleeps until there is something to send */
    SENDER_RESTING, /* it sleeps between attempts to connect */
};

struct recorder {
    pthread_mutex_t lock;
    pthread_cond_t work;     /* for the sender */
    pthread_cond_t progress; /* from it: an ack, room, or an attempt to connect */
    enum sender_state sender;

    bool stalled;     /* the daemon has kept the job waiting once; not again until it answers */
    int64_t heard_ns; /* when it last did */
    uint64_t acked_seq;
    uint64_t failed_connects;
    bool connected; /* by the last attempt */
    bool description_changed;

    struct settings *settings;
    uint64_t producer_id;
    int64_t started_ns;
    struct uplink link;
    struct buffer buffer;
    struct repeats repeats;
};

/* Connects if that needs no waiting, and starts the sender. NULL if memory is short. */
struct recorder *recorder_new(struct settings *settings);

/* In the child of a fork, without the lock. `in_use` keeps its memory valid, but private. */
void recorder_abandon(struct recorder *recorder, bool in_use);

/* `fingerprint` is a remark's. Returns 0 or -E2BIG. */
int recorder_add(struct recorder *recorder, const struct record *record,
                 struct fingerprint fingerprint);

void recorder_drop(struct recorder *recorder, uint64_t count);
void recorder_describe(struct recorder *recorder, const struct xlact_process *process);
int recorder_flush(struct recorder *recorder, int timeout_ms);

/* At exit: waits briefly for the daemon, and spools what it has not acknowledged. */
void recorder_finish(struct recorder *recorder);

/*
 * Moves into the buffer, as room allows, what was waiting outside it: merged remarks due by then, a
 * loss, a new description. Returns when the next remark is due.
 */
int64_t recorder_collect(struct recorder *recorder, int64_t due_by_ns);

/* The hello of this process, or of its spool file. */
struct hello {
    size_t size;
    uint8_t frame[5 * NAME_BUFFER_BYTES + ANNOTATION_MAX_BYTES + 128];
};

void recorder_hello(const struct recorder *recorder, bool spooled, struct hello *hello);

/* Waits on one of the two conditions. */
void recorder_sleep(struct recorder *recorder, pthread_cond_t *condition, int64_t until_ns);
