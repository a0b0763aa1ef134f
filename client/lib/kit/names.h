/*
 * Sets of names: sorted, without repeats, and each one allocation that holds its own text. A zeroed
 * struct is the empty set. What changes a set returns 0, or -ENOMEM with the set as it was.
 */
#pragma once

#include <xlact/compiler.h>
#include <xlact/error.h>

/* Returns 0, or -EINVAL if a list could not hold the name. `what` is, say, "a pass". */
int name_check(const char *name, const char *what, struct xlact_error *error);

/* A list is names parted by commas, with any spaces and empty items. It may be NULL. */
int names_add_list(struct xlact_names *set, const char *list);
int names_remove_list(struct xlact_names *set, const char *list);

int names_add(struct xlact_names *set, struct xlact_names other);
int names_intersect(struct xlact_names *set, struct xlact_names other);

bool names_contain(struct xlact_names set, const char *name);
bool names_equal(struct xlact_names a, struct xlact_names b);

/* The first name that is in both, or NULL. */
const char *names_shared(struct xlact_names a, struct xlact_names b);

/* Also for AUTO(names_clear). */
void names_clear(struct xlact_names *set);
#define names_clear_at names_clear
