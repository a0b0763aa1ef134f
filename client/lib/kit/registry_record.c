/*
 * Recording the registry: a sorted snapshot, and the rule for when one is due.
 *
 * A snapshot costs as much as the registry is large. So the next waits until the program has done
 * as much itself, in registrations and lookups, and the total stays linear however it mixes them.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/registry.h"
#include "client/lib/settings.h"

/* Each size is one of registry_size(). */
static _Atomic size_t recorded_size, attempted_size, inherited_size;
static _Atomic size_t lookups_since_attempt;
static _Atomic bool is_recording;

struct snapshot {
    struct pointers backends, devices, registrations;
    struct pointers kernels; /* of all ops, in their order */
    struct xlact_backend_entry *backend_entries;
    struct xlact_device_entry *device_entries;
    struct xlact_op_entry *op_entries;
    struct xlact_kernel_entry *kernel_entries;
    size_t ops_length;
};

static void snapshot_clear_at(struct snapshot *snapshot)
{
    free(snapshot->backends.items);
    free(snapshot->devices.items);
    free(snapshot->registrations.items);
    free(snapshot->kernels.items);
    free(snapshot->backend_entries);
    free(snapshot->device_entries);
    free(snapshot->op_entries);
    free(snapshot->kernel_entries);
}

/* `registrations` are all those of one op. */
static int add_op(struct snapshot *snapshot, void *const *registrations, size_t length,
                  struct xlact_error *error)
{
    const struct op *first = registrations[0];
    struct xlact_op_entry *entry = &snapshot->op_entries[snapshot->ops_length++];
    entry->name = first->facts.name;
    entry->is_metadata_op = first->facts.is_metadata_op;
    entry->constant_inputs = first->facts.constant_inputs;

    for (size_t b = 0; b < snapshot->backends.length; b++) {
        for (size_t i = 0; i < length; i++) {
            const struct xlact_kernel *kernel;
            int r = kernel_get(registrations[i], snapshot->backends.items[b], &kernel, NULL, error);
            if (r < 0)
                return r;
            if (kernel && pointers_add(&snapshot->kernels, kernel) < 0)
                return refuse_memory(error);
            entry->kernels_length += kernel != NULL;
        }
    }
    return 0;
}

static int add_ops(struct snapshot *snapshot, struct xlact_error *error)
{
    void *const *all = snapshot->registrations.items;
    int r = 0;
    for (size_t start = 0, end = 0; all[start] && r == 0; start = end) {
        const char *name = ((const struct entry *)all[start])->name;
        while (all[end] && strcmp(((const struct entry *)all[end])->name, name) == 0)
            end++;
        r = add_op(snapshot, all + start, end - start, error);
    }
    return r;
}

static int add_kernels(struct snapshot *snapshot, struct xlact_error *error)
{
    struct xlact_kernel_entry *entries = calloc(snapshot->kernels.length + 1, sizeof *entries);
    if (!entries)
        return refuse_memory(error);
    snapshot->kernel_entries = entries;
    for (size_t i = 0; i < snapshot->kernels.length; i++) {
        const struct xlact_kernel *kernel = snapshot->kernels.items[i];
        entries[i] =
            (struct xlact_kernel_entry){kernel->backend, kernel->label, kernel->compilation_only,
                                        kernel->constraints, kernel->constraints_length};
    }
    for (size_t i = 0; i < snapshot->ops_length; i++) {
        snapshot->op_entries[i].kernels = entries;
        entries += snapshot->op_entries[i].kernels_length;
    }
    return 0;
}

static int take(struct snapshot *snapshot, struct xlact_error *error)
{
    if (registry_list(TABLE_BACKENDS, &snapshot->backends) < 0 ||
        registry_list(TABLE_DEVICES, &snapshot->devices) < 0 ||
        registry_list(TABLE_OPS, &snapshot->registrations) < 0)
        return refuse_memory(error);
    snapshot->backend_entries =
        calloc(snapshot->backends.length + 1, sizeof *snapshot->backend_entries);
    snapshot->device_entries =
        calloc(snapshot->devices.length + 1, sizeof *snapshot->device_entries);
    snapshot->op_entries = calloc(snapshot->registrations.length + 1, sizeof *snapshot->op_entries);
    if (!snapshot->backend_entries || !snapshot->device_entries || !snapshot->op_entries)
        return refuse_memory(error);

    for (size_t i = 0; i < snapshot->backends.length; i++) {
        const struct backend *backend = snapshot->backends.items[i];
        snapshot->backend_entries[i] = backend->facts;
    }
    for (size_t i = 0; i < snapshot->devices.length; i++) {
        const struct device *device = snapshot->devices.items[i];
        snapshot->device_entries[i] =
            (struct xlact_device_entry){device->facts.name, device->facts.backend,
                                        device->facts.autoclustering, device->switches};
    }
    return add_ops(snapshot, error) ?: add_kernels(snapshot, error);
}

static int broadcast(struct xlact_error *error)
{
    AUTO(snapshot_clear) struct snapshot snapshot = {0};
    int r = take(&snapshot, error);
    if (r < 0)
        return r;
    r = xlact_broadcast_registry(&(struct xlact_registry_event){
        snapshot.backend_entries, snapshot.backends.length, snapshot.device_entries,
        snapshot.devices.length, snapshot.op_entries, snapshot.ops_length});
    if (r == -E2BIG)
        return refuse(error, r, "a registry of %zu ops and %zu kernels is too large to record",
                      snapshot.ops_length, snapshot.kernels.length);
    return r < 0 ? refuse(error, r, "the registry could not be recorded (errno %d)", -r) : 0;
}

int xlact_record_registry(struct xlact_error *error)
{
    size_t size = registry_size();
    if (size == recorded_size)
        return 0;
    int r = kernel_check_not_filtering(NULL, error);
    if (r < 0)
        return r;

    attempted_size = size;
    lookups_since_attempt = 0;

    /* Even when disabled, so that the filters run at the same moment with and without a record. */
    r = broadcast(error);
    if (r == 0)
        recorded_size = size;
    return r;
}

static bool is_due(size_t lookups)
{
    size_t attempted = attempted_size;
    return registry_size() - attempted + lookups >= attempted;
}

/* Whoever finds another thread at it goes on without waiting. */
void registry_consulted(void)
{
    if (registry_size() == attempted_size || !is_due(++lookups_since_attempt) ||
        atomic_exchange(&is_recording, true))
        return;
    if (is_due(lookups_since_attempt))
        xlact_record_registry(NULL);
    is_recording = false;
}

/* A child that neither consults nor changes what it inherited has nothing to add at exit. */
static void record_at_exit(void)
{
    if (registry_size() != inherited_size && !settings_get()->disabled)
        xlact_record_registry(NULL);
}

static void start_over_in_child(void)
{
    recorded_size = attempted_size = lookups_since_attempt = 0;
    inherited_size = registry_size();
    is_recording = false;
}

static void follow_process(void)
{
    pthread_atfork(NULL, NULL, start_over_in_child);
    atexit(record_at_exit);
}

void registry_grew(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, follow_process);
}
