/*
 * The list only grows, by compare-and-swap at its end. With no lock there is nothing for a callback
 * to deadlock on, and nothing for a fork to leave held.
 */
#include "client/lib/listeners.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    NESTING_MAX = 8,
};

struct listener {
    struct xlact_listener callbacks;
    struct listener *_Atomic next;
};

static struct listener *_Atomic first;

static void flush_at_exit(void)
{
    listeners_flush(thread_get());
}

int listeners_add(const struct xlact_listener *callbacks)
{
    struct listener *listener = calloc(1, sizeof *listener);
    if (!listener)
        return -ENOMEM;
    listener->callbacks = *callbacks;

    struct listener *_Atomic *link = &first, *occupant = NULL;
    while (!atomic_compare_exchange_strong(link, &occupant, listener)) {
        link = &occupant->next;
        occupant = NULL;
    }
    /* Registered this late, it runs before the host destroys what it set up for the listener. */
    if (link == &first)
        atexit(flush_at_exit);
    return 0;
}

static int call(const struct xlact_listener *to, enum record_kind kind, const void *event)
{
    switch (kind) {
    case RECORD_COMPILATION:
        return to->on_compilation ? to->on_compilation(to->context, event) : 0;
    case RECORD_REMARK:
        return to->on_remark ? to->on_remark(to->context, event) : 0;
    case RECORD_CLUSTERING:
        return to->on_clustering ? to->on_clustering(to->context, event) : 0;
    default:
        return 0;
    }
}

int listeners_notify(struct thread *thread, enum record_kind kind, const void *event)
{
    if (!first)
        return 0;
    if (!thread)
        return -ENOMEM;
    if (thread->listener_depth == NESTING_MAX)
        return -ELOOP;

    thread->listener_depth++;
    int r = 0;
    for (struct listener *listener = first; listener && r == 0; listener = listener->next)
        r = call(&listener->callbacks, kind, event);
    thread->listener_depth--;
    return r;
}

int listeners_flush(struct thread *thread)
{
    if (!first)
        return 0;
    if (!thread)
        return -ENOMEM;
    if (thread->flushing_listeners)
        return 0;

    thread->flushing_listeners = true;
    int first_error = 0;
    for (struct listener *listener = first; listener; listener = listener->next) {
        const struct xlact_listener *callbacks = &listener->callbacks;
        int r = callbacks->on_flush ? callbacks->on_flush(callbacks->context) : 0;
        first_error = first_error ?: r;
    }
    thread->flushing_listeners = false;
    return first_error;
}
