#include "client/lib/kit/pointers.h"

#include <errno.h>
#include <stdlib.h>

int pointers_reserve(struct pointers *pointers)
{
    if (pointers->length + 2 <= pointers->capacity)
        return 0;
    size_t capacity = 2 * pointers->capacity + 8;
    void **items = reallocarray(pointers->items, capacity, sizeof *items);
    if (!items)
        return -ENOMEM;
    items[pointers->length] = NULL;
    pointers->items = items;
    pointers->capacity = capacity;
    return 0;
}

int pointers_add(struct pointers *pointers, const void *item)
{
    if (pointers_reserve(pointers) < 0)
        return -ENOMEM;
    pointers->items[pointers->length++] = (void *)item;
    pointers->items[pointers->length] = NULL;
    return 0;
}

void pointers_clear_at(struct pointers *pointers)
{
    free(pointers->items);
}
