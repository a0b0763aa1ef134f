/*
 * The registry as it is held. Every table is a chain that only grows, and an entry never changes
 * once it is in one, so readers need no lock. Nothing here counts as consulting the registry.
 */
#pragma once

#include <xlact/registry.h>

#include "client/lib/kit/chain.h"
#include "client/lib/kit/pointers.h"

/* What each kind of entry starts with. */
struct entry {
    struct chain link;
    char *name;
    char *label; /* NULL but for an op that has one */
};

struct backend {
    struct entry entry;
    struct xlact_backend_entry facts;
    bool (*filter)(void *context, struct xlact_kernel *kernel);
    void *context;
};

struct device {
    struct entry entry;
    struct xlact_device facts;
    struct xlact_names switches; /* those that are on */
};

struct attribute {
    char *name;
    bool takes_any_type;
    struct xlact_names types;
};

/* One registration. An op may have several. */
struct op {
    struct entry entry;
    struct xlact_op_facts facts;
    struct attribute attributes[XLACT_MAX_TYPE_ATTRIBUTES]; /* sorted */
    size_t attributes_length;
    bool has_allow_list;
    struct xlact_names allow_list;
    bool compilation_only, allow_resource_types, allow_variant_types, allow_string_type;
    xlact_kernel_factory *factory;
    struct chain kernels; /* made as they are needed, one for each backend */
};

enum table {
    TABLE_BACKENDS,
    TABLE_DEVICES,
    TABLE_OPS,
};

/* registry.c */

/* The entries in all tables. It tells one state of the registry from another. */
size_t registry_size(void);

/* The entry of that name with the first label, or NULL. */
void *registry_find(enum table table, const char *name);

/* The next entry of that name in the order of registration. `previous` is NULL for the first. */
void *registry_next(enum table table, const char *name, const void *previous);

/* Fills `entries` with all of a table, by name and label. Returns 0 or -ENOMEM. */
int registry_list(enum table table, struct pointers *entries);

/* registry_op.c */

/* Returns 0 or -errno, and either way leaves in `op` what op_free() frees. */
int op_init(struct op *op, const struct xlact_op *from, struct xlact_error *error);
void op_free(struct op *op);

/* Returns 0 if both may be registered, else -EEXIST with the reason. */
int op_check_compatible(const struct op *earlier, const struct op *added,
                        struct xlact_error *error);

static inline const char *entry_label(const struct entry *entry)
{
    return entry->label ?: "";
}

/* registry_kernel.c */

/*
 * Gives the kernel that `op` has on `backend`, or NULL. If the registration is for that backend and
 * still gives none, sets `*why_not`, which is optional, to a clause that says why.
 */
int kernel_get(struct op *op, const struct backend *backend, const struct xlact_kernel **out,
               const char **why_not, struct xlact_error *error);

/* Returns -ELOOP if this thread is inside the filter of `backend`, or of any if that is NULL. */
int kernel_check_not_filtering(const struct backend *backend, struct xlact_error *error);

/* registry_record.c */

/* Each is called as its name says, and sees to it that the registry is recorded. */
void registry_grew(void);
void registry_consulted(void); /* for a kernel */
