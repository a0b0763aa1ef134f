#include "client/lib/snapshot.h"

#include <errno.h>

/* The first failure sticks, and every later list is then empty. */
struct maker {
    struct arena *arena;
    int failure;
};

typedef void converter(struct maker *maker, const void *entry, void *message);

static void *make_array(struct maker *maker, const void *entries, size_t *count, size_t size)
{
    void *array = NULL;
    if (*count > 0 && !maker->failure) {
        if (entries && *count <= SUMMARY_MAX_ENTRIES)
            array = arena_alloc(maker->arena, *count * size);
        maker->failure = array ? 0 : entries ? -E2BIG : -EINVAL;
    }
    *count = array ? *count : 0;
    return array;
}

static ProtobufCBinaryData name(const char *text)
{
    return frame_text(text, NAME_MAX_BYTES);
}

static ProtobufCBinaryData *make_names(struct maker *maker, struct xlact_names from, size_t *count)
{
    *count = from.length;
    ProtobufCBinaryData *names = make_array(maker, from.names, count, sizeof *names);
    for (size_t i = 0; i < *count; i++)
        names[i] = name(from.names[i]);
    return names;
}

/* The pointers that protobuf-c wants, followed by the messages that they point at. */
static void *make_list(struct maker *maker, const void *entries, size_t entry_size, size_t *count,
                       const ProtobufCMessageDescriptor *type, converter *convert)
{
    void **list = make_array(maker, entries, count, sizeof *list + type->sizeof_message);
    for (size_t i = 0; i < *count; i++) {
        list[i] = (char *)(list + *count) + i * type->sizeof_message;
        protobuf_c_message_init(type, list[i]);
        convert(maker, (const char *)entries + i * entry_size, list[i]);
    }
    return list;
}

#define MAKE_LIST(from, to, list, type)                                                 \
    ((to)->n_##list = (from)->list##_length,                                            \
     (to)->list = make_list(maker, (from)->list, sizeof *(from)->list, &(to)->n_##list, \
                            &compiler__##type##__descriptor, convert_##type))

static void convert_backend(struct maker *maker, const void *entry, void *message)
{
    const struct xlact_backend_entry *from = entry;
    Compiler__Backend *to = message;
    to->name = name(from->name);
    to->types = make_names(maker, from->types, &to->n_types);
}

static void convert_device(struct maker *maker, const void *entry, void *message)
{
    const struct xlact_device_entry *from = entry;
    Compiler__Device *to = message;
    to->name = name(from->name);
    to->backend = name(from->backend);
    to->autoclustering = from->autoclustering;
    to->switches = make_names(maker, from->switches, &to->n_switches);
}

static void convert_constraint(struct maker *maker, const void *entry, void *message)
{
    const struct xlact_constraint_entry *from = entry;
    Compiler__Constraint *to = message;
    to->attribute = name(from->attribute);
    to->types = make_names(maker, from->types, &to->n_types);
}

static void convert_kernel(struct maker *maker, const void *entry, void *message)
{
    const struct xlact_kernel_entry *from = entry;
    Compiler__Kernel *to = message;
    to->backend = name(from->backend);
    to->label = name(from->label);
    to->compilation_only = from->compilation_only;
    MAKE_LIST(from, to, constraints, constraint);
}

static void convert_op(struct maker *maker, const void *entry, void *message)
{
    const struct xlact_op_entry *from = entry;
    Compiler__Op *to = message;
    to->name = name(from->name);
    to->is_metadata_op = from->is_metadata_op;
    to->constant_inputs = make_names(maker, from->constant_inputs, &to->n_constant_inputs);
    MAKE_LIST(from, to, kernels, kernel);
}

int snapshot_make(struct arena *arena, const struct xlact_registry_event *registry,
                  Compiler__Registry *message)
{
    struct maker *maker = &(struct maker){arena};
    *message = (Compiler__Registry)COMPILER__REGISTRY__INIT;
    MAKE_LIST(registry, message, backends, backend);
    MAKE_LIST(registry, message, devices, device);
    MAKE_LIST(registry, message, ops, op);
    return maker->failure;
}
