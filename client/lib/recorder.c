#include "client/lib/recorder.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/identifier.h"
#include "client/lib/sender.h"
#include "client/lib/spool.h"

#define PATIENCE_NS (100 * NS_PER_MS)  /* with a daemon that says nothing */
#define ROOM_WAIT_NS (2 * NS_PER_S)    /* with one that answers, but is busy with others */
#define EXIT_WAIT_NS (750 * NS_PER_MS) /* the same, at exit */

struct recorder *recorder_new(struct settings *settings)
{
    /* Mapped, so that a forked child can let go of it without the allocator. */
    struct recorder *recorder = mmap(NULL, sizeof *recorder, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (recorder == MAP_FAILED)
        return NULL;
    madvise(recorder, sizeof *recorder, MADV_NOHUGEPAGE);
    if (buffer_init(&recorder->buffer) < 0) {
        munmap(recorder, sizeof *recorder);
        return NULL;
    }

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&recorder->work, &monotonic);
    pthread_cond_init(&recorder->progress, &monotonic);
    pthread_mutex_init(&recorder->lock, NULL);
    recorder->settings = settings;
    recorder->producer_id = identifier_new();
    recorder->started_ns = realtime_ns();
    recorder->acked_seq = recorder->buffer.next_seq;
    recorder->link.socket = DESCRIPTOR_NONE;

    pthread_mutex_lock(&recorder->lock);
    sender_connect(recorder, 0);
    sender_start(recorder);
    pthread_mutex_unlock(&recorder->lock);
    return recorder;
}

void recorder_abandon(struct recorder *recorder, bool in_use)
{
    uplink_close(&recorder->link);
    buffer_abandon(&recorder->buffer, in_use);
    if (in_use)
        recorder->sender = SENDER_BUSY;
    else
        munmap(recorder, sizeof *recorder);
}

void recorder_hello(const struct recorder *recorder, bool spooled, struct hello *hello)
{
    Wire__Process process = settings_process(recorder->settings);
    Wire__Producer producer = WIRE__PRODUCER__INIT;
    producer.id = recorder->producer_id;
    producer.acked_seq = recorder->acked_seq;
    producer.started_ns = (uint64_t)recorder->started_ns;
    producer.spooled_pid = spooled ? (uint32_t)getpid() : 0;
    producer.process = &process;

    Wire__Hello message = WIRE__HELLO__INIT;
    message.version = message.oldest_version = PROTOCOL_VERSION;
    message.role_case = WIRE__HELLO__ROLE_PRODUCER;
    message.producer = &producer;
    const uint8_t *end = frame_put(hello->frame, WIRE__FRAME__BODY_HELLO, &message.base);
    hello->size = (size_t)(end - hello->frame);
}

void recorder_sleep(struct recorder *recorder, pthread_cond_t *condition, int64_t until_ns)
{
    /* A thread that was cancelled here would take the lock with it. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct timespec until = timespec_of(until_ns);
    pthread_cond_timedwait(condition, &recorder->lock, &until);
    pthread_setcancelstate(cancel_state, NULL);
}

static void wake_sender(struct recorder *recorder)
{
    recorder->sender = SENDER_BUSY;
    pthread_cond_signal(&recorder->work);
}

static void note_work(struct recorder *recorder)
{
    if (recorder->sender == SENDER_IDLE)
        wake_sender(recorder);
}

/* A thread is about to wait for the sender, which should therefore not be resting. */
static void hurry_sender(struct recorder *recorder)
{
    if (recorder->sender == SENDER_ABSENT)
        sender_start(recorder);
    else
        wake_sender(recorder);
}

/* Waits for the sender once. False when the daemon has been silent too long, or time is up. */
static bool await_daemon(struct recorder *recorder, int64_t since_ns, int64_t limit_ns)
{
    int64_t until_ns = MIN(MAX(since_ns, recorder->heard_ns) + PATIENCE_NS, since_ns + limit_ns);
    if (recorder->stalled || monotonic_ns() >= until_ns)
        return false;
    recorder_sleep(recorder, &recorder->progress, until_ns);
    return true;
}

void recorder_drop(struct recorder *recorder, uint64_t count)
{
    buffer_drop(&recorder->buffer, count);
    note_work(recorder);
}

__attribute__((cold, noinline)) static void add_when_full(struct recorder *recorder,
                                                          const struct record *record)
{
    if (!recorder->stalled && recorder->settings->expected) {
        hurry_sender(recorder);
        for (int64_t since_ns = monotonic_ns(); await_daemon(recorder, since_ns, ROOM_WAIT_NS);)
            if (buffer_add_event(&recorder->buffer, record))
                return;
        recorder->stalled = true;
    }
    buffer_drop(&recorder->buffer, record_count(record));
}

int recorder_add(struct recorder *recorder, const struct record *record,
                 struct fingerprint fingerprint)
{
    if (record->bound_bytes > FRAME_MAX_BYTES) {
        recorder_drop(recorder, 1);
        return -E2BIG;
    }
    if (record->kind == RECORD_REMARK) {
        size_t held = recorder->repeats.n_held;
        if (repeats_absorb(&recorder->repeats, record, fingerprint, monotonic_ns())) {
            if (recorder->repeats.n_held > held)
                note_work(recorder);
            return 0;
        }
    }
    if (!buffer_add_event(&recorder->buffer, record))
        add_when_full(recorder, record);
    /*
     * Passes come microseconds apart, and to wake the sender costs more than most of them take.
     * They leave with the next other event, or within the second that it sleeps.
     */
    if (record->kind != RECORD_PASS)
        note_work(recorder);
    return 0;
}

static bool add_if_room(void *buffer, const struct record *remark)
{
    return buffer_add_event(buffer, remark);
}

static bool count_as_dropped(void *buffer, const struct record *remark)
{
    buffer_drop(buffer, record_count(remark));
    return true;
}

int64_t recorder_collect(struct recorder *recorder, int64_t due_by_ns)
{
    if (recorder->description_changed) {
        Wire__Process process = settings_process(recorder->settings);
        recorder->description_changed =
            !buffer_add_frame(&recorder->buffer, WIRE__FRAME__BODY_PROCESS, &process.base);
    }
    buffer_announce_drops(&recorder->buffer);
    return repeats_release(&recorder->repeats, due_by_ns, add_if_room, &recorder->buffer);
}

void recorder_describe(struct recorder *recorder, const struct xlact_process *process)
{
    settings_describe(recorder->settings, process);
    recorder->description_changed = true;
    recorder_collect(recorder, 0);
    note_work(recorder);
}

int recorder_flush(struct recorder *recorder, int timeout_ms)
{
    /* A little early, so that the call is back within its time and not just after. */
    int64_t timeout_ns = MAX(timeout_ms, 0) * NS_PER_MS;
    int64_t deadline_ns = monotonic_ns() + timeout_ns - MIN(timeout_ns / 50, 20 * NS_PER_MS);
    uint64_t failed_connects = recorder->failed_connects, target_seq = 0;

    hurry_sender(recorder);
    for (;;) {
        if (!target_seq) {
            recorder_collect(recorder, INT64_MAX);
            target_seq = recorder->repeats.n_held ? 0 : recorder->buffer.next_seq;
            note_work(recorder);
        }
        bool committed = target_seq && recorder->acked_seq >= target_seq;
        bool refused = recorder->failed_connects > failed_connects;
        bool expected = recorder->settings->expected;
        if (refused && !expected)
            return -ENOTCONN;
        /* With nothing to send it still tries to connect, so that a kill loses no later event. */
        if (committed && (recorder->connected || refused))
            return 0;
        if (monotonic_ns() >= deadline_ns)
            return committed && expected ? 0 : -ETIMEDOUT;
        recorder_sleep(recorder, &recorder->progress, deadline_ns);
    }
}

void recorder_finish(struct recorder *recorder)
{
    struct buffer *buffer = &recorder->buffer;
    uint64_t failed_connects = recorder->failed_connects, last_chunk = UINT64_MAX;
    int64_t since_ns = monotonic_ns();

    Wire__Goodbye goodbye = WIRE__GOODBYE__INIT;
    goodbye.ended_ns = (uint64_t)realtime_ns();

    hurry_sender(recorder);
    do {
        if (last_chunk == UINT64_MAX) {
            recorder_collect(recorder, INT64_MAX);
            if (!recorder->repeats.n_held &&
                buffer_add_frame(buffer, WIRE__FRAME__BODY_GOODBYE, &goodbye.base))
                last_chunk = buffer_seal(buffer);
            note_work(recorder);
        }
        if (buffer->header->first_chunk >= last_chunk)
            return;
    } while (recorder->failed_connects == failed_connects &&
             await_daemon(recorder, since_ns, EXIT_WAIT_NS));

    repeats_release(&recorder->repeats, INT64_MAX, count_as_dropped, buffer);
    if (recorder->settings->expected && (buffer->next_seq > 1 || recorder->heard_ns))
        spool_write(recorder, &goodbye);
}
