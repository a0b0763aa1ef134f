#include "client/lib/instance.h"

#include <errno.h>
#include <stdatomic.h>

static struct recorder *_Atomic instance;
static pthread_mutex_t creation = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t missed;
static bool follows_forks;

/*
 * No lock is taken around a fork, so it cannot hang, whichever thread was inside the library. The
 * child never looks at what the locks guarded: its first broadcast makes a recorder of its own.
 */
static void start_over_in_child(void)
{
    const struct thread *thread = thread_peek();
    struct recorder *parents = atomic_exchange(&instance, NULL);
    if (parents)
        recorder_abandon(parents, thread && thread->in_recorder);
    pthread_mutex_init(&creation, NULL);
    missed = 0;
}

static void follow_forks(void)
{
    follows_forks = pthread_atfork(NULL, NULL, start_over_in_child) == 0;
}

__attribute__((cold, noinline)) static struct recorder *create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct settings *settings = settings_get();
    if (settings->disabled)
        return NULL;

    int host_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_once(&once, follow_forks);
    pthread_mutex_lock(&creation);
    if (!instance && follows_forks)
        instance = recorder_new(settings);
    pthread_mutex_unlock(&creation);
    pthread_setcancelstate(cancel_state, NULL);
    errno = host_errno;
    return instance;
}

struct recorder *instance_enter(struct thread *thread)
{
    if (thread && thread->in_recorder)
        return NULL;
    if (thread)
        thread->in_recorder = true;

    struct recorder *recorder = instance ?: create();
    if (!recorder) {
        if (thread)
            thread->in_recorder = false;
        return NULL;
    }
    pthread_mutex_lock(&recorder->lock);
    if (atomic_load_explicit(&missed, memory_order_relaxed))
        recorder_drop(recorder, atomic_exchange(&missed, 0));
    return recorder;
}

void instance_leave(struct recorder *recorder, struct thread *thread)
{
    pthread_mutex_unlock(&recorder->lock);
    if (thread)
        thread->in_recorder = false;
}

void instance_miss(void)
{
    if (instance || !settings_get()->disabled)
        missed++;
}

bool instance_is_used(void)
{
    return instance || missed;
}

/* Runs after the host's exit handlers. What is broadcast later still is rescued from the buffer. */
__attribute__((destructor)) static void finish(void)
{
    struct thread *thread = thread_peek();
    struct recorder *recorder = instance_is_used() ? instance_enter(thread) : NULL;
    if (!recorder)
        return;
    recorder_finish(recorder);
    instance_leave(recorder, thread);
}
