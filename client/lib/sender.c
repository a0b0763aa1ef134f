/*
 * The sender sleeps on a condition when it has nothing in flight, and in poll() when it has. So it
 * needs no descriptor to be woken by, which the host could close, and what is broadcast while it
 * waits for an ack goes out as one batch.
 */
#include "client/lib/sender.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
    CONNECT_TIMEOUT_MS = 50,
    BATCH_MS = 1,
    LIVELY_MS = 20,
    SILENT_POLL_MAX_MS = 500,
};

#define REST_MIN_NS (5 * NS_PER_MS)
#define REST_MAX_NS (100 * NS_PER_MS)
#define IDLE_NS NS_PER_S /* between looks for a daemon that has gone, or was never there */

struct sender {
    struct recorder *recorder;
    struct buffer_cursor sent;
    int64_t sent_ns;
    int64_t rest_ns; /* before the next attempt to connect */
};

bool sender_connect(struct recorder *recorder, int timeout_ms)
{
    pthread_mutex_unlock(&recorder->lock);
    int r = uplink_open(&recorder->link, recorder->settings, timeout_ms);
    pthread_mutex_lock(&recorder->lock);
    if (r == 0) {
        struct hello hello;
        recorder_hello(recorder, false, &hello);
        r = uplink_greet(&recorder->link, (struct bytes){hello.frame, hello.size},
                         buffer_memfd(&recorder->buffer));
    }
    if (r < 0) {
        uplink_close(&recorder->link);
        recorder->failed_connects++;
    }
    recorder->connected = r == 0;
    pthread_cond_broadcast(&recorder->progress);
    return recorder->connected;
}

/*
 * A host whose main thread calls pthread_exit() ends with its last thread, which must not be ours.
 * /proc/self/task has two links and one for each thread, and a leader that has gone has no exe.
 */
static bool host_has_ended(void)
{
    struct stat tasks;
    char target;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 4 &&
           readlink("/proc/self/exe", &target, 1) < 0 && errno == ENOENT;
}

static void sleep_as(struct recorder *recorder, enum sender_state state, int64_t until_ns)
{
    recorder->sender = state;
    recorder_sleep(recorder, &recorder->work, until_ns);
    recorder->sender = SENDER_BUSY;
}

static void reconnect(struct sender *sender)
{
    struct recorder *recorder = sender->recorder;
    if (sender_connect(recorder, CONNECT_TIMEOUT_MS)) {
        sender->sent = buffer_oldest(&recorder->buffer);
        return;
    }
    int64_t longest_ns = recorder->settings->expected ? REST_MAX_NS : IDLE_NS;
    sender->rest_ns = MIN(MAX(2 * sender->rest_ns, REST_MIN_NS), longest_ns);
    sleep_as(recorder, SENDER_RESTING, monotonic_ns() + sender->rest_ns);
}

/* A daemon that hangs up before it has acknowledged anything is tried less and less often. */
static void disconnect(struct sender *sender)
{
    struct recorder *recorder = sender->recorder;
    uplink_close(&recorder->link);
    if (sender->rest_ns > 0)
        sleep_as(recorder, SENDER_RESTING, monotonic_ns() + sender->rest_ns);
    sender->rest_ns = MIN(MAX(2 * sender->rest_ns, REST_MIN_NS), REST_MAX_NS);
}

/* Sends what it can, waits a moment, and takes in the acks. */
static int exchange(struct sender *sender)
{
    struct recorder *recorder = sender->recorder;
    struct buffer *buffer = &recorder->buffer;
    struct iovec spans[8];
    size_t count = buffer_spans(buffer, sender->sent, spans, ARRAY_LENGTH(spans)), offered = 0;
    for (size_t i = 0; i < count; i++)
        offered += spans[i].iov_len;
    bool in_flight = !buffer_is_empty(buffer);
    uint64_t acked_seq = recorder->acked_seq;
    struct iovec cold = buffer_take_cold(buffer);
    pthread_mutex_unlock(&recorder->lock);

    ssize_t sent = count > 0 ? uplink_send(&recorder->link, spans, count) : 0;
    if (sent > 0)
        sender->sent_ns = monotonic_ns();
    buffer_warm(cold);
    if (sent >= 0 && in_flight) {
        /* A thousand jobs that all looked often would starve the daemon that they wait for. */
        int64_t silent_ms = (monotonic_ns() - sender->sent_ns) / NS_PER_MS;
        uplink_wait(&recorder->link, (size_t)sent < offered || count == ARRAY_LENGTH(spans),
                    silent_ms < LIVELY_MS ? BATCH_MS : (int)MIN(silent_ms, SILENT_POLL_MAX_MS));
    }
    int acks = uplink_receive(&recorder->link, &acked_seq);

    pthread_mutex_lock(&recorder->lock);
    if (acks > 0) {
        recorder->acked_seq = MIN(acked_seq, buffer->next_seq);
        recorder->heard_ns = monotonic_ns();
        recorder->stalled = false;
        sender->rest_ns = 0;
    }
    buffer_advance(buffer, &sender->sent, (size_t)MAX(sent, 0));
    buffer_release(buffer, &sender->sent, recorder->acked_seq);
    if (sent != 0 || acks != 0)
        pthread_cond_broadcast(&recorder->progress);
    return sent < 0 || acks < 0 ? -ECONNRESET : 0;
}

static void *run(void *argument)
{
    struct recorder *recorder = argument;
    pthread_setname_np(pthread_self(), "xlact");
    /* With this policy, waking it never takes the processor from one of the job's threads. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    pthread_mutex_lock(&recorder->lock);
    struct sender sender = {.recorder = recorder, .sent = buffer_oldest(&recorder->buffer)};

    for (int64_t next_look_ns = monotonic_ns() + IDLE_NS;;) {
        int64_t now_ns = monotonic_ns();
        if (now_ns >= next_look_ns) {
            if (host_has_ended())
                break;
            next_look_ns = now_ns + IDLE_NS;
        }
        int64_t due_ns = recorder_collect(recorder, now_ns);
        if (!uplink_is_open(&recorder->link)) {
            reconnect(&sender);
            continue;
        }
        if (buffer_is_empty(&recorder->buffer))
            sleep_as(recorder, SENDER_IDLE, MIN(due_ns, next_look_ns));
        if (exchange(&sender) < 0)
            disconnect(&sender);
    }

    /* The next sender, which exit starts, could not know where in a frame this one stopped. */
    uplink_close(&recorder->link);
    recorder->sender = SENDER_ABSENT;
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

void sender_start(struct recorder *recorder)
{
    int host_errno = errno;
    sigset_t all, host_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host_mask);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, recorder) == 0) {
        pthread_detach(thread);
        recorder->sender = SENDER_BUSY;
    }
    pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
    errno = host_errno;
}
