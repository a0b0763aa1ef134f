/*
 * What a compiler says about its insides: its passes, what it can compile, and whether it is on.
 *
 * <xlact/pipeline.h>, <xlact/registry.h> and <xlact/jit_level.h> send these by themselves. Call
 * them for a compiler that has such parts of its own. The rules at the top of <xlact.h> hold. These
 * events go to the daemon alone, and not to the listeners in the process.
 */
#ifndef XLACT_COMPILER_H
#define XLACT_COMPILER_H

#include <xlact.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A pass that has just ended. A nested pipeline is a pass too, and ends after those inside it. */
struct xlact_pass_event {
    const char *name;
    const char *pipeline; /* that it is a member of */
    const char *module;
    int64_t duration_us;
    int64_t nested_us; /* the part of that which other pass events account for */
    bool changed;
    const char *dump;  /* the file that the module was written to afterwards */
    const char *error; /* why it failed */
};

/* The level that the program asked for, and what holds once flags have had their say. */
struct xlact_jit_level_event {
    int32_t configured, single_gpu, general; /* each an enum xlact_jit_level */
    bool cpu_needs_opt_in;                   /* graphs on a CPU stay unclustered at any level */
};

/* Whether an adapter could attach one of its hooks to a framework. `xlact doctor` shows these. */
struct xlact_hook_event {
    const char *name;
    const char *error; /* NULL if it did; else the cause and the remedy */
};

/* A registry, whole. The elements of its arrays never grow. */

struct xlact_names {
    const char *const *names;
    size_t length;
};

struct xlact_backend_entry {
    const char *name;
    struct xlact_names types;
};

enum xlact_autoclustering {
    XLACT_IF_EXPLICITLY_REQUESTED = 0,
    XLACT_IF_ENABLED_GLOBALLY = 1,
    XLACT_ALWAYS = 2
};

struct xlact_device_entry {
    const char *name;
    const char *backend;         /* its compilation device */
    int32_t autoclustering;      /* an enum xlact_autoclustering */
    struct xlact_names switches; /* those that are on, such as "cluster_slow_ops" */
};

struct xlact_constraint_entry {
    const char *attribute;
    struct xlact_names types;
};

struct xlact_kernel_entry {
    const char *backend;
    const char *label;
    bool compilation_only;
    const struct xlact_constraint_entry *constraints;
    size_t constraints_length;
};

struct xlact_op_entry {
    const char *name;
    bool is_metadata_op;
    struct xlact_names constant_inputs;
    const struct xlact_kernel_entry *kernels;
    size_t kernels_length;
};

/* Registries are stored once only if their order is the same too, so sort what has none. */
struct xlact_registry_event {
    const struct xlact_backend_entry *backends;
    size_t backends_length;
    const struct xlact_device_entry *devices;
    size_t devices_length;
    const struct xlact_op_entry *ops;
    size_t ops_length;
};

XLACT_API int xlact_broadcast_pass_sized(const struct xlact_pass_event *event, size_t size);
XLACT_API int xlact_broadcast_jit_level_sized(const struct xlact_jit_level_event *event,
                                              size_t size);
XLACT_API int xlact_broadcast_hook_sized(const struct xlact_hook_event *event, size_t size);
XLACT_API int xlact_broadcast_registry_sized(const struct xlact_registry_event *event, size_t size);

/* Each returns 0, -EINVAL for a NULL event or array, or -E2BIG for a registry past the limit. */
static inline int xlact_broadcast_pass(const struct xlact_pass_event *event)
{
    return xlact_broadcast_pass_sized(event, sizeof *event);
}

static inline int xlact_broadcast_jit_level(const struct xlact_jit_level_event *event)
{
    return xlact_broadcast_jit_level_sized(event, sizeof *event);
}

static inline int xlact_broadcast_hook(const struct xlact_hook_event *event)
{
    return xlact_broadcast_hook_sized(event, sizeof *event);
}

static inline int xlact_broadcast_registry(const struct xlact_registry_event *event)
{
    return xlact_broadcast_registry_sized(event, sizeof *event);
}

#ifdef __cplusplus
}
#endif

#endif
