#include "client/lib/kit/names.h"

#include <string.h>

#include "base/cleanup.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/pointers.h"

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

int name_check(const char *name, const char *what, struct xlact_error *error)
{
    if (!name || !*name)
        return refuse(error, -EINVAL, "%s needs a name", what);
    if (strchr(name, ',') || is_space(*name) || is_space(name[strlen(name) - 1]))
        return refuse(error, -EINVAL,
                      "%s cannot be named \"%s\": a name has no comma, and no space at either end",
                      what, name);
    return 0;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The names may be in any order, and may point into the set that they replace. */
static int assign(struct xlact_names *set, struct pointers *names)
{
    if (names->length == 0) {
        names_clear(set);
        return 0;
    }
    qsort(names->items, names->length, sizeof *names->items, compare);
    size_t size_bytes = 0;
    for (size_t i = 0; i < names->length; i++)
        size_bytes += sizeof(char *) + strlen(names->items[i]) + 1;
    const char **copies = malloc(size_bytes);
    if (!copies)
        return -ENOMEM;

    char *text = (char *)(copies + names->length);
    size_t length = 0;
    for (size_t i = 0; i < names->length; i++) {
        if (length > 0 && strcmp(copies[length - 1], names->items[i]) == 0)
            continue;
        copies[length++] = text;
        text = stpcpy(text, names->items[i]) + 1;
    }
    names_clear(set);
    *set = (struct xlact_names){copies, length};
    return 0;
}

static int gather(struct pointers *names, struct xlact_names from)
{
    for (size_t i = 0; i < from.length; i++)
        if (pointers_add(names, from.names[i]) < 0)
            return -ENOMEM;
    return 0;
}

static char *trim(char *item)
{
    while (is_space(*item))
        item++;
    for (char *end = item + strlen(item); end > item && is_space(end[-1]);)
        *--end = '\0';
    return item;
}

int names_add_list(struct xlact_names *set, const char *list)
{
    if (!list || !*list)
        return 0;
    AUTO(free) char *copy = strdup(list);
    AUTO(pointers_clear) struct pointers names = {0};
    if (!copy || gather(&names, *set) < 0)
        return -ENOMEM;
    for (char *rest = copy; rest;) {
        const char *name = trim(strsep(&rest, ","));
        if (*name && pointers_add(&names, name) < 0)
            return -ENOMEM;
    }
    return assign(set, &names);
}

int names_add(struct xlact_names *set, struct xlact_names other)
{
    AUTO(pointers_clear) struct pointers names = {0};
    return gather(&names, *set) ?: gather(&names, other) ?: assign(set, &names);
}

static int keep(struct xlact_names *set, struct xlact_names other, bool those_in_other)
{
    AUTO(pointers_clear) struct pointers names = {0};
    for (size_t i = 0; i < set->length; i++)
        if (names_contain(other, set->names[i]) == those_in_other &&
            pointers_add(&names, set->names[i]) < 0)
            return -ENOMEM;
    return assign(set, &names);
}

int names_intersect(struct xlact_names *set, struct xlact_names other)
{
    return keep(set, other, true);
}

int names_remove_list(struct xlact_names *set, const char *list)
{
    AUTO(names_clear) struct xlact_names removed = {0};
    return names_add_list(&removed, list) ?: keep(set, removed, false);
}

bool names_contain(struct xlact_names set, const char *name)
{
    return name && set.length > 0 && bsearch(&name, set.names, set.length, sizeof name, compare);
}

bool names_equal(struct xlact_names a, struct xlact_names b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (strcmp(a.names[i], b.names[i]) != 0)
            return false;
    return true;
}

const char *names_shared(struct xlact_names a, struct xlact_names b)
{
    for (size_t i = 0; i < a.length; i++)
        if (names_contain(b, a.names[i]))
            return a.names[i];
    return NULL;
}

void names_clear(struct xlact_names *set)
{
    free((void *)set->names);
    *set = (struct xlact_names){0};
}
