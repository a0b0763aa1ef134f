/* The public entry points, but for annotations: each takes the caller's struct to its module. */
#include <errno.h>
#include <stdlib.h>

#include "client/lib/annotation.h"
#include "client/lib/explain/explanation.h"
#include "client/lib/instance.h"
#include "client/lib/listeners.h"
#include "client/lib/snapshot.h"
#include "client/lib/widen.h"

/* `event` is for the listeners, and NULL for a kind that they do not hear. */
static int broadcast(struct record *record, const void *event)
{
    struct thread *thread = thread_get();
    record->time_ns = thread_now_ns(thread);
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
    return (event ? listeners_notify(thread, record->kind, event) : 0) ?: r;
}

__attribute__((cold, noinline)) static int
broadcast_explained(const struct xlact_compilation *event)
{
    int host_errno = errno;
    struct explanation *explanation;
    int r = explanation_new(event, false, &explanation);
    errno = host_errno;
    if (r == -EINVAL)
        return r;

    /* With no memory for its explanation, the compilation itself is still recorded. */
    struct record record;
    record_compilation(&record, explanation ? &explanation->event : event);
    if (!explanation)
        return broadcast(&record, event);

    record_explanation(&record, &explanation->message,
                       event->outcome ? event->outcome->error : NULL);
    r = broadcast(&record, &explanation->event);
    int storm_r = explanation->storm.warning ? xlact_broadcast_remark(&explanation->storm) : 0;
    free(explanation);
    return r ?: storm_r;
}

__attribute__((flatten)) int
xlact_broadcast_compilation_sized(const struct xlact_compilation *event, size_t size)
{
    struct xlact_compilation full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    if (event->signature || event->outcome || event->cause || event->detail || event->eager)
        return broadcast_explained(event);
    struct record record;
    record_compilation(&record, event);
    return broadcast(&record, event);
}

int xlact_note_trace_sized(const struct xlact_compilation *trace, size_t size)
{
    struct xlact_compilation full;
    trace = widen(trace, size, &full, sizeof full);
    if (!trace || !trace->signature)
        return -EINVAL;
    int host_errno = errno;
    struct explanation *explanation;
    int r = explanation_new(trace, true, &explanation);
    errno = host_errno;
    if (explanation && explanation->storm.warning)
        r = xlact_broadcast_remark(&explanation->storm);
    free(explanation);
    return r;
}

int xlact_broadcast_compilation_start_sized(const struct xlact_compilation_start *event,
                                            size_t size)
{
    struct xlact_compilation_start full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct record record;
    record_compilation_start(&record, event);
    return broadcast(&record, NULL);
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

int xlact_broadcast_pass_sized(const struct xlact_pass_event *event, size_t size)
{
    struct xlact_pass_event full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct record record;
    record_pass(&record, event);
    return broadcast(&record, NULL);
}

int xlact_broadcast_jit_level_sized(const struct xlact_jit_level_event *event, size_t size)
{
    struct xlact_jit_level_event full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct record record;
    record_jit_level(&record, event);
    return broadcast(&record, NULL);
}

int xlact_broadcast_hook_sized(const struct xlact_hook_event *event, size_t size)
{
    struct xlact_hook_event full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct record record;
    record_hook(&record, event);
    return broadcast(&record, NULL);
}

int xlact_broadcast_registry_sized(const struct xlact_registry_event *event, size_t size)
{
    struct xlact_registry_event full;
    event = widen(event, size, &full, sizeof full);
    if (!event)
        return -EINVAL;
    struct arena arena;
    if (arena_init(&arena, ARENA_FRAME_BYTES) < 0) {
        instance_miss();
        return 0;
    }
    Compiler__Registry message;
    int r = snapshot_make(&arena, event, &message);
    if (r != -EINVAL) {
        struct record record;
        record_registry(&record, r == 0 ? &message : NULL);
        r = broadcast(&record, NULL);
    }
    arena_deinit(&arena);
    return r;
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

const char *xlact_run_id(void)
{
    return settings_get()->run.text;
}

int xlact_register_listener_sized(const struct xlact_listener *listener, size_t size)
{
    struct xlact_listener full;
    listener = widen(listener, size, &full, sizeof full);
    return listener ? listeners_add(listener) : -EINVAL;
}
