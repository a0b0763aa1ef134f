#include "client/lib/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
    CLOCK_FRESH_TICKS = 2048, /* a microsecond at 2 GHz */
};

static pthread_key_t key;
static _Atomic bool has_key;

static void renumber_child(void)
{
    struct thread *thread = thread_peek();
    if (thread)
        thread->tid = (uint32_t)gettid();
}

static void make_key(void)
{
    has_key =
        pthread_atfork(NULL, NULL, renumber_child) == 0 && pthread_key_create(&key, free) == 0;
}

struct thread *thread_peek(void)
{
    return has_key ? pthread_getspecific(key) : NULL;
}

__attribute__((cold, noinline)) static struct thread *thread_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int host_errno = errno;
    pthread_once(&once, make_key);
    struct thread *thread = has_key ? calloc(1, sizeof *thread) : NULL;
    if (thread && pthread_setspecific(key, thread) != 0)
        free(TAKE(thread));
    if (thread)
        thread->tid = (uint32_t)gettid();
    errno = host_errno;
    return thread;
}

struct thread *thread_get(void)
{
    return thread_peek() ?: thread_new();
}

/*
 * The clock is a third of a broadcast's cost, as it waits for all that is under way in the
 * processor, and the bare counter does not. Times are stored in microseconds, so a burst can share
 * a reading.
 */
int64_t thread_now_ns(struct thread *thread)
{
#ifdef __x86_64__
    uint64_t ticks = __builtin_ia32_rdtsc();
    if (thread && ticks - thread->clock_ticks >= CLOCK_FRESH_TICKS) {
        thread->clock_ns = realtime_ns();
        atomic_signal_fence(memory_order_release);
        thread->clock_ticks = ticks;
    }
    if (thread)
        return thread->clock_ns;
#endif
    return realtime_ns();
}
