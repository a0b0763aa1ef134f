/* A key and not _Thread_local, whose first use in a loaded library aborts if memory is short. */
#include "client/lib/kit/calls.h"

#include <pthread.h>

#include "client/lib/kit/failure.h"

enum {
    CALLS_MAX = 128,
};

static pthread_key_t key;
static _Atomic bool has_key;

static void make_key(void)
{
    has_key = pthread_key_create(&key, NULL) == 0;
}

static struct call *innermost(void)
{
    return has_key ? pthread_getspecific(key) : NULL;
}

int call_enter(struct call *call, const char *name, struct xlact_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);

    call->outer = innermost();
    call->depth = call->outer ? call->outer->depth + 1 : 1;
    if (call->depth > CALLS_MAX)
        return refuse(error, -ELOOP, "\"%s\" is inside %d other calls, which is the limit", name,
                      CALLS_MAX);
    return has_key && pthread_setspecific(key, call) == 0 ? 0 : refuse_memory(error);
}

void call_leave(struct call *call)
{
    if (call->outer)
        call->outer->recorded_us += call->recorded_us;
    pthread_setspecific(key, call->outer);
}

struct call *call_find(enum call_kind kind, const struct call *inner)
{
    struct call *call = inner ? inner->outer : innermost();
    while (call && call->kind != kind)
        call = call->outer;
    return call;
}
