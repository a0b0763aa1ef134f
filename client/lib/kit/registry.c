/* The registry's tables, and registering in them. */
#include "client/lib/kit/registry.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/names.h"
#include "client/lib/kit/pin.h"
#include "client/lib/widen.h"

static struct chain backends[1], devices[1], ops[4096];

/* The entries of one name are all in one bucket, so adding to it checks against each of them. */
static const struct {
    struct chain *buckets;
    size_t buckets_length, limit;
    const char *plural;
} tables[] = {
    [TABLE_BACKENDS] = {backends, ARRAY_LENGTH(backends), XLACT_MAX_BACKENDS, "backends"},
    [TABLE_DEVICES] = {devices, ARRAY_LENGTH(devices), XLACT_MAX_DEVICES, "devices"},
    [TABLE_OPS] = {ops, ARRAY_LENGTH(ops), XLACT_MAX_OP_REGISTRATIONS, "registrations of ops"},
};

static _Atomic size_t lengths[ARRAY_LENGTH(tables)];

/* What a check returns to leave the table as it is, with no error. */
enum {
    ALREADY_THERE = 1,
};

size_t registry_size(void)
{
    return lengths[TABLE_BACKENDS] + lengths[TABLE_DEVICES] + lengths[TABLE_OPS];
}

static struct chain *bucket(enum table table, const char *name)
{
    return &tables[table].buckets[hash_key(name, strlen(name)) % tables[table].buckets_length];
}

void *registry_next(enum table table, const char *name, const void *previous)
{
    if (!name)
        return NULL;
    struct entry *entry = chain_next(previous ?: bucket(table, name));
    while (entry && strcmp(entry->name, name) != 0)
        entry = chain_next(entry);
    return entry;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = *(void *const *)left, *b = *(void *const *)right;
    return strcmp(a->name, b->name) ?: strcmp(entry_label(a), entry_label(b));
}

void *registry_find(enum table table, const char *name)
{
    void *first = NULL;
    for (void *entry = NULL; (entry = registry_next(table, name, entry));)
        if (!first || compare_entries(&entry, &first) < 0)
            first = entry;
    return first;
}

int registry_list(enum table table, struct pointers *entries)
{
    if (pointers_reserve(entries) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < tables[table].buckets_length; i++)
        for (const void *entry = &tables[table].buckets[i]; (entry = chain_next(entry));)
            if (pointers_add(entries, entry) < 0)
                return -ENOMEM;
    qsort(entries->items, entries->length, sizeof *entries->items, compare_entries);
    return 0;
}

struct admission {
    chain_check *check_namesake;
    struct xlact_error *error;
};

static int admit(const void *earlier, const void *added, void *context)
{
    const struct entry *a = earlier, *b = added;
    const struct admission *admission = context;
    return strcmp(a->name, b->name) == 0 ? admission->check_namesake(a, b, admission->error) : 0;
}

/* The table owns the entry if this returns 0. Threads that race may each take the last place. */
static int insert(enum table table, struct entry *entry, chain_check *check_namesake,
                  struct xlact_error *error)
{
    bool has_room = lengths[table] < tables[table].limit;
    struct admission admission = {check_namesake, error};
    int r = chain_append(bucket(table, entry->name), &entry->link, has_room, admit, &admission);
    if (r == -ENOSPC)
        return refuse(error, r, "\"%s\" cannot be registered: the limit is %zu %s", entry->name,
                      tables[table].limit, tables[table].plural);
    if (r == 0) {
        lengths[table]++;
        registry_grew();
    }
    return r;
}

static void backend_free(struct backend *backend)
{
    names_clear(&backend->facts.types);
    free(backend->entry.name);
    free(backend);
}

DEFINE_AUTO(struct backend *, backend_free)

static int check_backend_again(const void *earlier, const void *added, void *error)
{
    const struct entry *entry = added;
    return refuse(error, -EEXIST, "backend \"%s\" is registered already", entry->name);
}

int xlact_register_backend_sized(const struct xlact_backend *from, size_t size,
                                 struct xlact_error *error)
{
    struct xlact_backend full;
    from = widen(from, size, &full, sizeof full);
    int r = from ? name_check(from->name, "a backend", error) : refuse_null(error, "the backend");
    if (r < 0)
        return r;

    AUTO(backend_free) struct backend *backend = calloc(1, sizeof *backend);
    if (!backend || !(backend->facts.name = backend->entry.name = strdup(from->name)) ||
        names_add_list(&backend->facts.types, from->types) < 0)
        return refuse_memory(error);
    backend->filter = from->filter;
    backend->context = from->context;

    r = insert(TABLE_BACKENDS, &backend->entry, check_backend_again, error);
    if (r == 0)
        pin_code(TAKE(backend)->filter);
    return r;
}

static void device_free(struct device *device)
{
    names_clear(&device->switches);
    free((char *)device->facts.backend);
    free(device->entry.name);
    free(device);
}

DEFINE_AUTO(struct device *, device_free)

static int name_switches(const struct xlact_device *device, struct xlact_names *names)
{
#define SWITCH(field) (device->field ? #field : NULL)
    const char *const switches[] = {
        SWITCH(cluster_resource_variable_ops_unsafely),
        SWITCH(cluster_stack_ops),
        SWITCH(cluster_tensor_array_ops),
        SWITCH(cluster_stateful_rng_ops),
        SWITCH(cluster_control_trigger),
        SWITCH(elide_assert_and_checknumerics),
        SWITCH(cluster_variant_ops),
        SWITCH(cluster_slow_ops),
        SWITCH(cluster_inaccurate_ops),
    };
#undef SWITCH
    int r = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(switches) && r == 0; i++)
        r = names_add_list(names, switches[i]);
    return r;
}

static int check_device_again(const void *earlier, const void *added, void *error)
{
    const struct device *a = earlier, *b = added;
    if (strcmp(a->facts.backend, b->facts.backend) == 0)
        return ALREADY_THERE;
    return refuse(error, -EEXIST, "device \"%s\" has the backend \"%s\" already, and not \"%s\"",
                  a->entry.name, a->facts.backend, b->facts.backend);
}

static int check_device(const struct xlact_device *device, struct xlact_error *error)
{
    if (!device)
        return refuse_null(error, "the device");
    int r = name_check(device->name, "a device", error);
    if (r < 0)
        return r;
    struct xlact_error why;
    if (name_check(device->backend, "its backend", &why) < 0)
        return refuse(error, -EINVAL, "device \"%s\": %s", device->name, why.text);
    if (device->autoclustering < XLACT_IF_EXPLICITLY_REQUESTED ||
        device->autoclustering > XLACT_ALWAYS)
        return refuse(error, -EINVAL, "device \"%s\": %d is no auto-clustering policy",
                      device->name, device->autoclustering);
    return 0;
}

int xlact_register_device_sized(const struct xlact_device *from, size_t size,
                                struct xlact_error *error)
{
    struct xlact_device full;
    from = widen(from, size, &full, sizeof full);
    int r = check_device(from, error);
    if (r < 0)
        return r;

    AUTO(device_free) struct device *device = calloc(1, sizeof *device);
    if (!device)
        return refuse_memory(error);
    device->facts = *from;
    device->facts.name = device->entry.name = strdup(from->name);
    device->facts.backend = strdup(from->backend);
    if (!device->facts.name || !device->facts.backend || name_switches(from, &device->switches) < 0)
        return refuse_memory(error);

    r = insert(TABLE_DEVICES, &device->entry, check_device_again, error);
    if (r == 0)
        device = NULL;
    return r == ALREADY_THERE ? 0 : r;
}

static int check_op_again(const void *earlier, const void *added, void *error)
{
    return op_check_compatible(earlier, added, error);
}

int xlact_register_op_sized(const struct xlact_op *from, size_t size, struct xlact_error *error)
{
    struct xlact_op full;
    from = widen(from, size, &full, sizeof full);
    if (!from)
        return refuse_null(error, "the op");

    struct op *op = calloc(1, sizeof *op);
    if (!op)
        return refuse_memory(error);
    int r = op_init(op, from, error) ?: insert(TABLE_OPS, &op->entry, check_op_again, error);
    if (r < 0)
        op_free(op);
    else
        pin_code((const void *)from->factory);
    return r;
}
