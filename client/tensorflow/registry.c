#include "client/tensorflow/registry.h"

#include <string.h>

#include "base/cleanup.h"
#include "client/tensorflow/devices.h"
#include "client/tensorflow/hooks.h"
#include "client/tensorflow/once.h"
#include "client/tensorflow/tensorflow.pb-c.h"
#include "proto/arena.h"

enum {
    TYPES_MAX = 100, /* the numbers from there on are references to a type */
};

static status_word *(*report_clustering)(status_word *result, void *pass, const void *options);
static void (*list_backends)(struct cxx_vector *strings);
static void (*list_ops)(struct cxx_vector *strings);
static void (*list_kernels)(struct cxx_vector *pointers, const struct cxx_string *backend,
                            bool with_compilation_only);
static const struct cxx_set *(*constant_inputs_of)(const struct cxx_string *op);
static bool (*is_metadata_op)(const struct cxx_string *op);
static cxx_byte_size *kernel_bytes;

/* All that is read lives in the arena. When that is full, lists come out empty. */
struct reader {
    struct arena arena;
    bool failed;
    const char *type_names[TYPES_MAX];
    struct xlact_op_entry *ops;
    size_t n_ops;
};

static void *make_array(struct reader *reader, size_t *length, size_t size)
{
    void *array = arena_alloc(&reader->arena, *length * size);
    if (!array) {
        reader->failed = true;
        *length = 0;
    }
    return array;
}

static const char *copy(struct reader *reader, const char *text)
{
    size_t size = strlen(text) + 1;
    char *memory = make_array(reader, &size, 1);
    return memory ? memcpy(memory, text, size) : "";
}

static const char *take_string(struct reader *reader, const struct cxx_string *string)
{
    const char *text = copy(reader, string->text);
    cxx_string_deinit(string);
    return text;
}

/* Also compares entries that begin with their name. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_by_name(void *entries, size_t length, size_t size)
{
    if (length > 1)
        qsort(entries, length, size, compare_names);
}

static struct xlact_names read_names(struct reader *reader, void (*list)(struct cxx_vector *))
{
    struct cxx_vector vector;
    CXX_CALL(list, &vector);
    const struct cxx_string *strings = vector.begin;
    size_t length = cxx_vector_bytes(&vector) / sizeof *strings;
    const char **names = make_array(reader, &length, sizeof *names);
    for (size_t i = 0; i < length; i++)
        names[i] = take_string(reader, &strings[i]);
    cxx_delete(strings);
    sort_by_name(names, length, sizeof *names);
    return (struct xlact_names){names, length};
}

static struct xlact_names name_types(struct reader *reader, const bool is_member[TYPES_MAX])
{
    size_t length = 0;
    for (int32_t type = 0; type < TYPES_MAX; type++)
        length += is_member[type];
    const char **names = make_array(reader, &length, sizeof *names);
    for (size_t type = 0, i = 0; i < length; type++) {
        if (!is_member[type])
            continue;
        if (!reader->type_names[type]) {
            struct cxx_string name;
            CXX_CALL(cxx_name_of_type, &name, (int32_t)type);
            reader->type_names[type] = take_string(reader, &name);
        }
        names[i++] = reader->type_names[type];
    }
    return (struct xlact_names){names, length};
}

static struct xlact_names read_constant_inputs(struct reader *reader, const struct cxx_string *op)
{
    const struct cxx_set *set = constant_inputs_of(op);
    size_t length = set ? set->length : 0;
    const char **names = make_array(reader, &length, sizeof *names);
    const struct cxx_set_node *node = length ? set->first : NULL;
    for (size_t i = 0; i < length; i++, node = node->next)
        names[i] = node->value.text;
    sort_by_name(names, length, sizeof *names);
    return (struct xlact_names){names, length};
}

static void read_ops(struct reader *reader)
{
    struct xlact_names names = read_names(reader, list_ops);
    reader->ops = make_array(reader, &names.length, sizeof *reader->ops);
    reader->n_ops = names.length;
    for (size_t i = 0; i < names.length; i++) {
        struct cxx_string op = cxx_string_of(names.names[i]);
        reader->ops[i] = (struct xlact_op_entry){
            .name = op.text,
            .is_metadata_op = is_metadata_op(&op),
            .constant_inputs = read_constant_inputs(reader, &op),
        };
    }
}

static struct xlact_constraint_entry read_constraint(struct reader *reader,
                                                     const Tf__Kernel__Constraint *from,
                                                     bool in_backend[TYPES_MAX])
{
    bool is_allowed[TYPES_MAX] = {0};
    const Tf__Kernel__Types *list = from->allowed ? from->allowed->list : NULL;
    for (size_t i = 0; list && i < list->n_types; i++)
        if (list->types[i] > 0 && list->types[i] < TYPES_MAX)
            is_allowed[list->types[i]] = in_backend[list->types[i]] = true;
    return (struct xlact_constraint_entry){copy(reader, from->attribute),
                                           name_types(reader, is_allowed)};
}

static void add_kernel(struct reader *reader, const void *definition,
                       struct xlact_kernel_entry entry, bool in_backend[TYPES_MAX])
{
    AUTO(cxx_converted)
    Tf__Kernel *kernel = cxx_convert(definition, kernel_bytes, &tf__kernel__descriptor);
    struct xlact_op_entry *op =
        kernel && reader->n_ops
            ? bsearch(&kernel->op, reader->ops, reader->n_ops, sizeof *reader->ops, compare_names)
            : NULL;
    if (!op) {
        reader->failed = true;
        return;
    }
    entry.label = copy(reader, kernel->label);
    entry.constraints_length = kernel->n_constraints;
    struct xlact_constraint_entry *constraints =
        make_array(reader, &entry.constraints_length, sizeof *constraints);
    for (size_t i = 0; i < entry.constraints_length; i++)
        constraints[i] = read_constraint(reader, kernel->constraints[i], in_backend);
    sort_by_name(constraints, entry.constraints_length, sizeof *constraints);
    entry.constraints = constraints;

    size_t length = op->kernels_length + 1;
    struct xlact_kernel_entry *kernels = make_array(reader, &length, sizeof *kernels);
    for (size_t i = 0; i < length; i++)
        kernels[i] = i < op->kernels_length ? op->kernels[i] : entry;
    op->kernels = kernels;
    op->kernels_length = length;
}

/* A backend's own list of types is private. Its kernels have those, and three that ops may add. */
static struct xlact_backend_entry read_backend(struct reader *reader, const char *name)
{
    struct cxx_string backend = cxx_string_of(name);
    struct cxx_vector all, runnable;
    CXX_CALL(list_kernels, &all, &backend, true);
    CXX_CALL(list_kernels, &runnable, &backend, false);

    bool types[TYPES_MAX] = {0};
    const void **next_runnable = runnable.begin;
    for (const void **kernel = all.begin; kernel != all.end; kernel++) {
        bool is_runnable = next_runnable != runnable.end && *next_runnable == *kernel;
        if (is_runnable)
            next_runnable++;
        struct xlact_kernel_entry entry = {.backend = name, .compilation_only = !is_runnable};
        add_kernel(reader, *kernel, entry, types);
    }
    cxx_delete(all.begin);
    cxx_delete(runnable.begin);
    types[TYPE_STRING] = types[TYPE_RESOURCE] = types[TYPE_VARIANT] = false;
    return (struct xlact_backend_entry){name, name_types(reader, types)};
}

static struct xlact_device_entry read_device(struct reader *reader, const char *name,
                                             const struct device *device)
{
    size_t room = DEVICE_SWITCHES, length = 0;
    const char **switches = make_array(reader, &room, sizeof *switches);
    for (size_t i = 0; i < room; i++)
        if (device->switches[i])
            switches[length++] = device_switch_names[i];
    return (struct xlact_device_entry){
        name, device->backend.text, device->autoclustering, {switches, length}};
}

static void read_and_deliver(struct reader *reader)
{
    /* TensorFlow has no call that lists its compilation devices. */
    static const char *const device_names[] = {"CPU", "GPU", "TPU", "XLA_CPU", "XLA_GPU"};
    struct xlact_device_entry devices[ARRAY_LENGTH(device_names)];
    size_t n_devices = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(device_names); i++) {
        const struct device *device = device_find(device_names[i]);
        if (device)
            devices[n_devices++] = read_device(reader, device_names[i], device);
    }

    read_ops(reader);
    struct xlact_names names = read_names(reader, list_backends);
    struct xlact_backend_entry *backends = make_array(reader, &names.length, sizeof *backends);
    /* A name that was not copied is an unknown backend, on which TensorFlow aborts. */
    for (size_t i = 0; !reader->failed && i < names.length; i++)
        backends[i] = read_backend(reader, names.names[i]);
    if (!reader->failed)
        deliver_registry(&(struct xlact_registry_event){backends, names.length, devices, n_devices,
                                                        reader->ops, reader->n_ops});
}

static status_word *graph_is_clustered(status_word *result, void *pass, const void *options)
{
    static struct once once;
    CXX_CALL(report_clustering, result, pass, options);
    if (!once_claim(&once))
        return result;
    struct reader reader = {0};
    if (arena_init(&reader.arena, ARENA_FRAME_BYTES) == 0)
        read_and_deliver(&reader);
    arena_deinit(&reader.arena);
    return result;
}
CXX_DEFINE_ENTRY(graph_is_clustered);

#define REGISTRY "_ZN10tensorflow13XlaOpRegistry"

struct symbol registry_symbols[] = {
    {"_ZN10tensorflow24ReportClusteringInfoPass3RunERKNS_28GraphOptimizationPassOptionsE",
     &report_clustering, CXX_ENTRY(graph_is_clustered)},
    {REGISTRY "12BackendNamesB5cxx11Ev", &list_backends},
    {REGISTRY "19GetAllRegisteredOpsB5cxx11Ev", &list_ops},
    {REGISTRY "13DeviceKernelsE" CXX_STRING_REFERENCE "b", &list_kernels},
    {REGISTRY "32CompileTimeConstantInputArgNamesE" CXX_STRING_REFERENCE, &constant_inputs_of},
    {REGISTRY "12IsMetadataOpE" CXX_STRING_REFERENCE, &is_metadata_op},
    {CXX_TYPE_NAME},
    {"_ZNK10tensorflow9KernelDef12ByteSizeLongEv", &kernel_bytes},
    {CXX_DELETE},
    {DEVICE_LOOK_UP},
    {CXX_SERIALIZE},
    {0},
};
