/* The public ways to consult the registry. */
#include <string.h>

#include "base/cleanup.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/names.h"
#include "client/lib/kit/registry.h"
#include "client/lib/widen.h"

const struct xlact_backend_entry *xlact_find_backend(const char *name)
{
    const struct backend *backend = registry_find(TABLE_BACKENDS, name);
    return backend ? &backend->facts : NULL;
}

const struct xlact_device *xlact_find_device(const char *name)
{
    const struct device *device = registry_find(TABLE_DEVICES, name);
    return device ? &device->facts : NULL;
}

const struct xlact_op_facts *xlact_find_op(const char *name)
{
    const struct op *op = registry_find(TABLE_OPS, name);
    return op ? &op->facts : NULL;
}

static int list_names(enum table table, const char ***out, struct xlact_error *error)
{
    if (!out)
        return refuse_null(error, "the place for the names");
    *out = NULL;

    AUTO(pointers_clear) struct pointers entries = {0};
    if (registry_list(table, &entries) < 0)
        return refuse_memory(error);
    const char **names = calloc(entries.length + 1, sizeof *names);
    if (!names)
        return refuse_memory(error);
    for (size_t i = 0, length = 0; i < entries.length; i++) {
        const struct entry *entry = entries.items[i];
        if (length == 0 || strcmp(names[length - 1], entry->name) != 0)
            names[length++] = entry->name;
    }
    *out = names;
    return 0;
}

int xlact_list_backends(const char ***names, struct xlact_error *error)
{
    return list_names(TABLE_BACKENDS, names, error);
}

int xlact_list_devices(const char ***names, struct xlact_error *error)
{
    return list_names(TABLE_DEVICES, names, error);
}

int xlact_list_ops(const char ***names, struct xlact_error *error)
{
    return list_names(TABLE_OPS, names, error);
}

/* The backend whose kernels are asked for, under its own name or that of a device. */
static int resolve(const char *name, const struct backend **backend, struct xlact_error *error)
{
    if (!name)
        return refuse_null(error, "the name of the device");
    registry_consulted();
    *backend = registry_find(TABLE_BACKENDS, name);
    if (!*backend) {
        const struct device *device = registry_find(TABLE_DEVICES, name);
        if (!device)
            return refuse(error, -ENODEV, "no backend or device is named \"%s\"", name);
        *backend = registry_find(TABLE_BACKENDS, device->facts.backend);
        if (!*backend)
            return refuse(error, -ENODEV, "backend \"%s\" of device \"%s\" is not registered",
                          device->facts.backend, name);
    }
    return kernel_check_not_filtering(*backend, error);
}

int xlact_list_kernels(const char *device, bool include_compilation_only,
                       const struct xlact_kernel ***out, struct xlact_error *error)
{
    if (!out)
        return refuse_null(error, "the place for the kernels");
    *out = NULL;
    const struct backend *backend;
    int r = resolve(device, &backend, error);
    if (r < 0)
        return r;

    AUTO(pointers_clear) struct pointers ops = {0};
    if (registry_list(TABLE_OPS, &ops) < 0)
        return refuse_memory(error);
    AUTO(free) const struct xlact_kernel **kernels = calloc(ops.length + 1, sizeof(void *));
    if (!kernels)
        return refuse_memory(error);
    for (size_t i = 0, length = 0; i < ops.length; i++) {
        const struct xlact_kernel *kernel;
        r = kernel_get(ops.items[i], backend, &kernel, NULL, error);
        if (r < 0)
            return r;
        if (kernel && (include_compilation_only || !kernel->compilation_only))
            kernels[length++] = kernel;
    }
    *out = TAKE(kernels);
    return 0;
}

int xlact_find_kernel(const char *device, const char *name, const char *label,
                      const struct xlact_kernel **out, struct xlact_error *error)
{
    if (!out)
        return refuse_null(error, "the place for the kernel");
    *out = NULL;
    const struct backend *backend;
    int r = name ? resolve(device, &backend, error) : refuse_null(error, "the name of the op");
    if (r < 0)
        return r;

    /* A filter may have changed a label, so those of the registrations only choose the reason. */
    label = label ?: "";
    const char *for_others = "it is registered for other backends only", *why_not = NULL;
    const char *fallback = "it is not registered";
    for (struct op *op = NULL; (op = registry_next(TABLE_OPS, name, op));) {
        bool has_label = strcmp(entry_label(&op->entry), label) == 0;
        const struct xlact_kernel *kernel;
        r = kernel_get(op, backend, &kernel, has_label ? &why_not : NULL, error);
        if (r < 0)
            return r;
        if (kernel && strcmp(kernel->label, label) == 0) {
            *out = kernel;
            return 0;
        }
        if (kernel && has_label)
            why_not = "the backend's filter gives it another label";
        if (fallback != for_others)
            fallback = has_label ? for_others : "it is registered under other labels only";
    }
    return refuse(error, -ENOENT, "op \"%s\" has no kernel on backend \"%s\": %s", name,
                  backend->entry.name, why_not ?: fallback);
}

static int list_operands(const struct xlact_node *node, struct xlact_names inputs, size_t *indices,
                         size_t capacity, size_t *length, struct xlact_error *error)
{
    size_t first = 0;
    for (size_t i = 0; i < node->inputs_length; i++) {
        size_t count = node->inputs[i].operand_count;
        if (count > SIZE_MAX - first)
            return refuse(error, -EOVERFLOW, "a node of op \"%s\" has too many operands", node->op);
        if (names_contain(inputs, node->inputs[i].name)) {
            for (size_t k = 0; k < count && *length + k < capacity; k++)
                indices[*length + k] = first + k;
            *length += count;
        }
        first += count;
    }
    if (*length > capacity)
        return refuse(error, -ERANGE,
                      "op \"%s\" has %zu constant operands, and there is room for %zu", node->op,
                      *length, capacity);
    return 0;
}

int xlact_constant_operands_sized(const struct xlact_node *node, size_t size, size_t *indices,
                                  size_t capacity, size_t *length, struct xlact_error *error)
{
    struct xlact_node full;
    node = widen(node, size, &full, sizeof full);
    if (!length || (capacity > 0 && !indices))
        return refuse_null(error, "the place for the indices");
    *length = 0;
    if (!node || !node->op || (node->inputs_length > 0 && !node->inputs))
        return refuse_null(error, "the node, its op or its array of inputs");

    AUTO(names_clear) struct xlact_names own = {0};
    if (names_add_list(&own, node->constant_inputs) < 0)
        return refuse_memory(error);
    const struct xlact_op_facts *op = xlact_find_op(node->op);
    struct xlact_names inputs = op && own.length == 0 ? op->constant_inputs : own;
    return list_operands(node, inputs, indices, capacity, length, error);
}
