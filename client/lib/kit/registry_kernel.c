/*
 * Kernels. What a registration comes to on a backend depends on those two alone, so it is worked
 * out once and kept. Whether it yields to another registration can change, and is asked each time.
 */
#include <string.h>

#include "base/cleanup.h"
#include "client/lib/kit/calls.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/names.h"
#include "client/lib/kit/pin.h"
#include "client/lib/kit/registry.h"

struct kernel {
    struct chain link;
    const struct backend *backend;
    const char *why_not; /* NULL for one that can be used */
    bool lacked_memory;  /* in an edit, which its filter may have overlooked */
    char *label;
    struct xlact_kernel facts;
    size_t constraints_length;
    struct xlact_constraint_entry constraints[];
};

static void kernel_free(struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->constraints_length; i++)
        names_clear(&kernel->constraints[i].types);
    free(kernel->label);
    free(kernel);
}

DEFINE_AUTO(struct kernel *, kernel_free)

static const struct xlact_constraint_entry *find_constraint(const struct xlact_kernel *kernel,
                                                            const char *attribute)
{
    for (size_t i = 0; attribute && i < kernel->constraints_length; i++)
        if (strcmp(kernel->constraints[i].attribute, attribute) == 0)
            return &kernel->constraints[i];
    return NULL;
}

bool xlact_kernel_accepts(const struct xlact_kernel *kernel, const char *attribute,
                          const char *type)
{
    if (!kernel || !attribute || !type)
        return false;
    const struct xlact_constraint_entry *constraint = find_constraint(kernel, attribute);
    return !constraint || names_contain(constraint->types, type);
}

static int edit(struct xlact_kernel *facts, const char *attribute, const char *types,
                int (*change)(struct xlact_names *set, const char *list))
{
    const struct call *call = call_find(CALL_FILTER, NULL);
    struct kernel *kernel = call ? call->subject : NULL;
    if (!kernel || facts != &kernel->facts)
        return -EPERM;
    const struct xlact_constraint_entry *constraint = find_constraint(facts, attribute);
    if (!constraint)
        return -ENOENT;
    int r = change(&kernel->constraints[constraint - kernel->constraints].types, types);
    kernel->lacked_memory |= r < 0;
    return r;
}

int xlact_kernel_add_types(struct xlact_kernel *kernel, const char *attribute, const char *types)
{
    return edit(kernel, attribute, types, names_add_list);
}

int xlact_kernel_remove_types(struct xlact_kernel *kernel, const char *attribute, const char *types)
{
    return edit(kernel, attribute, types, names_remove_list);
}

static int allow_types(struct xlact_names *types, const struct op *op,
                       const struct attribute *attribute, const struct backend *backend)
{
    if (names_add(types, backend->facts.types) < 0 ||
        (!attribute->takes_any_type && names_intersect(types, attribute->types) < 0) ||
        (op->allow_resource_types && names_add_list(types, XLACT_RESOURCE_TYPE) < 0) ||
        (op->allow_variant_types && names_add_list(types, XLACT_VARIANT_TYPE) < 0) ||
        (op->allow_string_type && names_add_list(types, XLACT_STRING_TYPE) < 0))
        return -ENOMEM;
    return 0;
}

static struct kernel *kernel_new(const struct op *op, const struct backend *backend)
{
    size_t constraints_bytes = op->attributes_length * sizeof(struct xlact_constraint_entry);
    AUTO(kernel_free) struct kernel *kernel = calloc(1, sizeof *kernel + constraints_bytes);
    if (!kernel)
        return NULL;
    kernel->backend = backend;
    kernel->constraints_length = op->attributes_length;
    kernel->facts = (struct xlact_kernel){
        .op = op->entry.name,
        .backend = backend->entry.name,
        .constraints = kernel->constraints,
        .constraints_length = kernel->constraints_length,
        .label = entry_label(&op->entry),
        .compilation_only = op->compilation_only,
        .factory = op->factory,
    };
    for (size_t i = 0; i < op->attributes_length; i++) {
        kernel->constraints[i].attribute = op->attributes[i].name;
        if (allow_types(&kernel->constraints[i].types, op, &op->attributes[i], backend) < 0)
            return NULL;
    }
    return TAKE(kernel);
}

static bool is_satisfiable(const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->constraints_length; i++)
        if (kernel->constraints[i].types.length == 0)
            return false;
    return true;
}

static int filter(struct kernel *kernel, struct xlact_error *error)
{
    const struct backend *backend = kernel->backend;
    struct call call = {.kind = CALL_FILTER, .subject = kernel};
    int r = call_enter(&call, backend->entry.name, error);
    if (r < 0)
        return r;
    bool keeps = backend->filter(backend->context, &kernel->facts);
    call_leave(&call);

    kernel->facts.label = kernel->label = strdup(kernel->facts.label ?: "");
    if (!kernel->label || kernel->lacked_memory)
        return refuse_memory(error);
    if (!keeps || !is_satisfiable(kernel))
        kernel->why_not = "the backend's filter drops it";
    return 0;
}

static int check_first_for_backend(const void *earlier, const void *added, void *context)
{
    const struct kernel *a = earlier, *b = added;
    return a->backend == b->backend ? -EEXIST : 0;
}

/* Afterwards the op has a kernel for the backend: this one, or that of a thread that was faster. */
static int make(struct op *op, const struct backend *backend, struct xlact_error *error)
{
    AUTO(kernel_free) struct kernel *kernel = kernel_new(op, backend);
    if (!kernel)
        return refuse_memory(error);
    if (!is_satisfiable(kernel))
        kernel->why_not = "the backend supports none of its types";
    int r = backend->filter && !kernel->why_not ? filter(kernel, error) : 0;
    if (kernel->facts.factory != op->factory)
        pin_code((const void *)kernel->facts.factory);
    if (r == 0 &&
        chain_append(&op->kernels, &kernel->link, true, check_first_for_backend, NULL) == 0)
        kernel = NULL;
    return r;
}

static const struct kernel *find_made(const struct op *op, const struct backend *backend)
{
    const struct kernel *kernel = chain_next(&op->kernels);
    while (kernel && kernel->backend != backend)
        kernel = chain_next(kernel);
    return kernel;
}

static bool is_for(const struct op *op, const struct backend *backend)
{
    if (op->has_allow_list)
        return names_contain(op->allow_list, backend->entry.name);
    for (const struct op *other = NULL; (other = registry_next(TABLE_OPS, op->entry.name, other));)
        if (names_contain(other->allow_list, backend->entry.name) &&
            strcmp(entry_label(&other->entry), entry_label(&op->entry)) == 0)
            return false;
    return true;
}

int kernel_get(struct op *op, const struct backend *backend, const struct xlact_kernel **out,
               const char **why_not, struct xlact_error *error)
{
    *out = NULL;
    if (!is_for(op, backend))
        return 0;
    const struct kernel *kernel;
    while (!(kernel = find_made(op, backend))) {
        int r = make(op, backend, error);
        if (r < 0)
            return r;
    }
    if (!kernel->why_not)
        *out = &kernel->facts;
    else if (why_not)
        *why_not = kernel->why_not;
    return 0;
}

int kernel_check_not_filtering(const struct backend *backend, struct xlact_error *error)
{
    for (const struct call *call = NULL; (call = call_find(CALL_FILTER, call));) {
        const struct kernel *kernel = call->subject;
        if (!backend || kernel->backend == backend)
            return refuse(error, -ELOOP,
                          "the kernels of backend \"%s\" are not known inside its filter",
                          kernel->backend->entry.name);
    }
    return 0;
}
