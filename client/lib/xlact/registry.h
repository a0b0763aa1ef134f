/*
 * The process's op registry: what can be compiled, for which device, and for which types.
 *
 * Any thread may call any function at any time, and none takes a lock. A registration is copied,
 * and lasts as long as the process. So does all that a lookup points to. Structs grow as those of
 * <xlact.h> do. A list is a string of names parted by commas, such as "f32, f64"; its order,
 * repeats and spaces mean nothing. Types are names of the caller's choosing.
 *
 * The registry is recorded when a kernel is first asked for, or else at exit. Later registrations
 * are recorded once they and the lookups since are as many as the registry then had entries, or at
 * exit.
 */
#ifndef XLACT_REGISTRY_H
#define XLACT_REGISTRY_H

#include <xlact/compiler.h>
#include <xlact/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A registration past one of these fails with -ENOSPC. */
#define XLACT_MAX_BACKENDS 256
#define XLACT_MAX_DEVICES 256
#define XLACT_MAX_OP_REGISTRATIONS 65536
#define XLACT_MAX_TYPE_ATTRIBUTES 16

/* The types that an op's allow_ fields add. */
#define XLACT_RESOURCE_TYPE "resource"
#define XLACT_VARIANT_TYPE "variant"
#define XLACT_STRING_TYPE "string"

/* Kernels: what one registration of an op comes to on one backend. */

struct xlact_kernel;

/* The library only hands it back. `node` and the result mean what the caller wants them to. */
typedef void *xlact_kernel_factory(const struct xlact_kernel *kernel, void *node);

struct xlact_kernel {
    const char *op;
    const char *backend;
    const struct xlact_constraint_entry *constraints; /* sorted, as are the types of each */
    size_t constraints_length;

    /* A filter may assign these. The label is copied when it returns. */
    const char *label; /* "" for none */
    bool compilation_only;
    xlact_kernel_factory *factory;
};

/* An attribute that the kernel does not constrain accepts any type. */
XLACT_API bool xlact_kernel_accepts(const struct xlact_kernel *kernel, const char *attribute,
                                    const char *type);

/*
 * For a filter, on the kernel that it was given; elsewhere -EPERM. They return -ENOENT if it has no
 * such attribute. A kernel that is left with no type for an attribute is dropped.
 */
XLACT_API int xlact_kernel_add_types(struct xlact_kernel *kernel, const char *attribute,
                                     const char *types);
XLACT_API int xlact_kernel_remove_types(struct xlact_kernel *kernel, const char *attribute,
                                        const char *types);

/* Registering. A name is not empty, and has no comma, and no space at either end. */

struct xlact_backend {
    const char *name;
    const char *types; /* a list */
    /*
     * Optional. It may alter the kernel, and returns false to drop it. It runs for all ops when any
     * kernel is first needed, which may be at exit, and on several threads at once; the first
     * verdict stands. It may call anything, but asking for the kernels of a backend whose filter is
     * running on the same thread gives -ELOOP. The shared object that it is in stays loaded.
     */
    bool (*filter)(void *context, struct xlact_kernel *kernel);
    void *context;
};

/* How the ops that are placed on a device are compiled. The switches are for a clustering pass. */
struct xlact_device {
    const char *name;
    const char *backend;    /* its compilation device, which may be registered later */
    int32_t autoclustering; /* an enum xlact_autoclustering */
    bool cluster_resource_variable_ops_unsafely;
    bool cluster_stack_ops;
    bool cluster_tensor_array_ops;
    bool cluster_stateful_rng_ops;
    bool cluster_control_trigger;
    bool elide_assert_and_checknumerics;
    bool cluster_variant_ops;
    bool cluster_slow_ops;
    bool cluster_inaccurate_ops;
};

/* This one never grows. To name an attribute twice allows the types of both. */
struct xlact_type_constraint {
    const char *attribute;
    const char *types; /* a list, or NULL for all of the backend's */
};

struct xlact_op {
    const char *name;
    struct xlact_type_constraint constraints[XLACT_MAX_TYPE_ATTRIBUTES]; /* one for each it has */
    const char *backends;        /* the compilation devices that it is for, or NULL for any */
    const char *constant_inputs; /* a list of the inputs that must be known at compile time */
    bool is_metadata_op;         /* it reads the shapes of its inputs, and not their values */
    bool compilation_only;       /* it can be part of a cluster, but cannot run by itself */
    bool allow_resource_types;   /* these three add a type to every attribute, on any backend */
    bool allow_variant_types;
    bool allow_string_type;
    const char *label; /* tells apart several kernels for one op on one backend */
    xlact_kernel_factory *factory;
};

XLACT_API int xlact_register_backend_sized(const struct xlact_backend *backend, size_t size,
                                           struct xlact_error *error);
XLACT_API int xlact_register_device_sized(const struct xlact_device *device, size_t size,
                                          struct xlact_error *error);
XLACT_API int xlact_register_op_sized(const struct xlact_op *op, size_t size,
                                      struct xlact_error *error);

/* Returns -EEXIST if the name is taken. */
static inline int xlact_register_backend(const struct xlact_backend *backend,
                                         struct xlact_error *error)
{
    return xlact_register_backend_sized(backend, sizeof *backend, error);
}

/* To register a device again changes nothing. That is an error, -EEXIST, if the backend differs. */
static inline int xlact_register_device(const struct xlact_device *device,
                                        struct xlact_error *error)
{
    return xlact_register_device_sized(device, sizeof *device, error);
}

/*
 * Two registrations with the same name and label must agree on the constant inputs and on every
 * flag. At most one may be for any backend, and it yields where the other names one; no backend may
 * be named by both. Otherwise the second is refused, -EEXIST, with the reason.
 */
static inline int xlact_register_op(const struct xlact_op *op, struct xlact_error *error)
{
    return xlact_register_op_sized(op, sizeof *op, error);
}

/*
 * The same at load time, any number of times at file scope. xlact_load_error() tells of failures.
 *
 *     XLACT_REGISTER_OP(.name = "Reshape", .constraints = {{"T"}}, .constant_inputs = "shape");
 */
#define XLACT_REGISTER_BACKEND(...) XLACT_REGISTER_(backend, __VA_ARGS__)
#define XLACT_REGISTER_DEVICE(...) XLACT_REGISTER_(device, __VA_ARGS__)
#define XLACT_REGISTER_OP(...) XLACT_REGISTER_(op, __VA_ARGS__)
#define XLACT_REGISTER_(what, ...)                                      \
    XLACT_AT_LOAD_(xlact_register_##what(&xlact_entry_, &xlact_error_), \
                   const struct xlact_##what xlact_entry_ = {__VA_ARGS__})

/* Looking up */

/* Of an op with several labels, these are the facts of the first, in which no label comes first. */
struct xlact_op_facts {
    const char *name;
    struct xlact_names constant_inputs; /* sorted */
    bool is_metadata_op;
};

/* Each returns NULL if there is none of that name. */
XLACT_API const struct xlact_backend_entry *xlact_find_backend(const char *name);
XLACT_API const struct xlact_device *xlact_find_device(const char *name);
XLACT_API const struct xlact_op_facts *xlact_find_op(const char *name);

/* Each gives a sorted array that ends in NULL. Pass the array to free(), but not what it holds. */
XLACT_API int xlact_list_backends(const char ***names, struct xlact_error *error);
XLACT_API int xlact_list_devices(const char ***names, struct xlact_error *error);
XLACT_API int xlact_list_ops(const char ***names, struct xlact_error *error);

/* `device` is the name of a backend, or else of a device. Returns -ENODEV if it is neither. */
XLACT_API int xlact_list_kernels(const char *device, bool include_compilation_only,
                                 const struct xlact_kernel ***kernels, struct xlact_error *error);

/* `label` may be NULL. Returns -ENODEV likewise, or -ENOENT with the reason that there is none. */
XLACT_API int xlact_find_kernel(const char *device, const char *op, const char *label,
                                const struct xlact_kernel **kernel, struct xlact_error *error);

/* A named input, which a list of operands may fill. This one never grows. */
struct xlact_input {
    const char *name;
    size_t operand_count;
};

struct xlact_node {
    const char *op;
    const struct xlact_input *inputs; /* in the order of the operands */
    size_t inputs_length;
    const char *constant_inputs; /* a list that stands in for the op's own, unless it is empty */
};

XLACT_API int xlact_constant_operands_sized(const struct xlact_node *node, size_t size,
                                            size_t *indices, size_t capacity, size_t *length,
                                            struct xlact_error *error);

/*
 * Gives the indices, ascending, of the node's operands that must be constant: none if the op is not
 * registered. Returns -ERANGE, with the length that it takes, if they do not fit.
 */
static inline int xlact_constant_operands(const struct xlact_node *node, size_t *indices,
                                          size_t capacity, size_t *length,
                                          struct xlact_error *error)
{
    return xlact_constant_operands_sized(node, sizeof *node, indices, capacity, length, error);
}

/* Records the registry now, unless it has been as it stands. -E2BIG if it is too large for that. */
XLACT_API int xlact_record_registry(struct xlact_error *error);

#ifdef __cplusplus
}
#endif

#endif
