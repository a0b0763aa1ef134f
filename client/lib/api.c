/* The public entry points, but for annotations: each takes the caller's struct to its module. */
#include <errno.h>

#include "base/clock.h"
#include "client/lib/annotation.h"
#include "client/lib/instance.h"
#include "client/lib/listeners.h"

/* A struct from an older header is copied, with zeros for the fields that it lacks. */
static const void *widen(const void *given, size_t size, void *full, size_t full_size)
{
    if (!given || size >= full_size)
        return given;
    return memcpy(memset(full, 0, full_size), given, size);
}

static int broadcast(struct record *record, const void *event)
{
    struct thread *thread = thread_get();
    record->time_ns = realtime_ns();
    record->scope = (Wire__Scope)WIRE__SCOPE__INIT;
    record->scope.tid = thread ? thread->tid : 0;
    record->scope.annotation = annotation_current(thread);
    struct fingerprint fingerprint =
        record->kind == RECORD_REMARK ? repeats_fingerprint(record) : (struct fingerprint){0};

    int r = 0;
    struct recorder *recorder = instance_enter(thread);
    if (recorder) {
        r = recorder_add(recorder, record, fingerprint);
        instance_leave(recorder, thread);
    } else {
        instance_miss();
    }
    return listeners_notify(thread, record->kind, event) ?: r;
}

int xlact_broadcast_compilation_sized(const struct xlact_compilation *event, size_t size)
{
    struct xlact_compilation full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct record record;
    record_compilation(&record, event);
    return broadcast(&record, event);
}

int xlact_broadcast_remark_sized(const struct xlact_remark *event, size_t size)
{
    struct xlact_remark full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct record record;
    record_remark(&record, event);
    return broadcast(&record, event);
}

int xlact_broadcast_clustering_sized(const struct xlact_clustering *event, size_t size)
{
    struct xlact_clustering full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct record record;
    return record_clustering(&record, event) ?: broadcast(&record, event);
}

int xlact_flush(int timeout_ms)
{
    struct thread *thread = thread_get();
    int r = 0;
    if (instance_is_used()) {
        struct recorder *recorder = instance_enter(thread);
        r = recorder ? recorder_flush(recorder, timeout_ms) : -ENOTCONN;
        if (recorder)
            instance_leave(recorder, thread);
    }
    return listeners_flush(thread) ?: r;
}

int xlact_describe_process_sized(const struct xlact_process *process, size_t size)
{
    struct xlact_process full;
    process = widen(process, size, &full, sizeof full);
    if (!process)
        return -EINVAL;

    struct thread *thread = thread_get();
    struct recorder *recorder = instance_enter(thread);
    if (!recorder)
        return settings_get()->disabled ? 0 : -ENOMEM;
    recorder_describe(recorder, process);
    instance_leave(recorder, thread);
    return 0;
}

int xlact_register_listener_sized(const struct xlact_listener *listener, size_t size)
{
    struct xlact_listener full;
    listener = widen(listener, size, &full, sizeof full);
    return listener ? listeners_add(listener) : -EINVAL;
}
