/* One registration of an op: copying it, and the rule by which two may stand side by side. */
#include <string.h>

#include "base/cleanup.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/names.h"
#include "client/lib/kit/registry.h"

static int add_constraint(struct op *op, const struct xlact_type_constraint *constraint)
{
    struct attribute *attribute = op->attributes, *end = attribute + op->attributes_length;
    while (attribute < end && strcmp(attribute->name, constraint->attribute) < 0)
        attribute++;
    if (attribute == end || strcmp(attribute->name, constraint->attribute) != 0) {
        char *name = strdup(constraint->attribute);
        if (!name)
            return -ENOMEM;
        memmove(attribute + 1, attribute, (size_t)(end - attribute) * sizeof *attribute);
        *attribute = (struct attribute){.name = name};
        op->attributes_length++;
    }
    attribute->takes_any_type |= !constraint->types;
    return names_add_list(&attribute->types, constraint->types);
}

static int add_constraints(struct op *op, const struct xlact_op *from, struct xlact_error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(from->constraints); i++) {
        const struct xlact_type_constraint *constraint = &from->constraints[i];
        if (!constraint->attribute && !constraint->types)
            continue;
        struct xlact_error why;
        const char *attribute = constraint->attribute ?: "";
        if (name_check(attribute, "a type attribute", &why) < 0)
            return refuse(error, -EINVAL, "op \"%s\": %s", from->name, why.text);
        if (add_constraint(op, &(struct xlact_type_constraint){attribute, constraint->types}) < 0)
            return refuse_memory(error);
    }
    return 0;
}

int op_init(struct op *op, const struct xlact_op *from, struct xlact_error *error)
{
    int r = name_check(from->name, "an op", error);
    if (r < 0)
        return r;

    op->facts.is_metadata_op = from->is_metadata_op;
    op->has_allow_list = from->backends != NULL;
    op->compilation_only = from->compilation_only;
    op->allow_resource_types = from->allow_resource_types;
    op->allow_variant_types = from->allow_variant_types;
    op->allow_string_type = from->allow_string_type;
    op->factory = from->factory;
    if (!(op->facts.name = op->entry.name = strdup(from->name)) ||
        (from->label && !(op->entry.label = strdup(from->label))) ||
        names_add_list(&op->allow_list, from->backends) < 0 ||
        names_add_list(&op->facts.constant_inputs, from->constant_inputs) < 0)
        return refuse_memory(error);
    return add_constraints(op, from, error);
}

void op_free(struct op *op)
{
    for (size_t i = 0; i < op->attributes_length; i++) {
        free(op->attributes[i].name);
        names_clear(&op->attributes[i].types);
    }
    names_clear(&op->facts.constant_inputs);
    names_clear(&op->allow_list);
    free(op->entry.label);
    free(op->entry.name);
    free(op);
}

/* The first field that two registrations must share and do not, or NULL. */
static const char *disagreement(const struct op *a, const struct op *b)
{
    if (a->compilation_only != b->compilation_only)
        return "compilation_only";
    if (a->allow_resource_types != b->allow_resource_types)
        return "allow_resource_types";
    if (a->allow_variant_types != b->allow_variant_types)
        return "allow_variant_types";
    if (a->allow_string_type != b->allow_string_type)
        return "allow_string_type";
    if (!names_equal(a->facts.constant_inputs, b->facts.constant_inputs))
        return "constant_inputs";
    if (a->facts.is_metadata_op != b->facts.is_metadata_op)
        return "is_metadata_op";
    return NULL;
}

int op_check_compatible(const struct op *earlier, const struct op *added, struct xlact_error *error)
{
    if (strcmp(entry_label(&earlier->entry), entry_label(&added->entry)) != 0)
        return 0;

    const char *name = added->entry.name;
    const char *field = disagreement(earlier, added);
    if (field)
        return refuse(error, -EEXIST, "op \"%s\" is registered already, and differs in %s", name,
                      field);
    if (!earlier->has_allow_list && !added->has_allow_list)
        return refuse(error, -EEXIST,
                      "op \"%s\" is registered already for any backend: give one of the two a list "
                      "of backends, or a label",
                      name);
    const char *backend = names_shared(earlier->allow_list, added->allow_list);
    if (backend)
        return refuse(error, -EEXIST, "op \"%s\" is registered already for backend \"%s\"", name,
                      backend);
    return 0;
}
