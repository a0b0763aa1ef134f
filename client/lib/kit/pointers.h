/* A growing array of pointers, which ends in NULL once it has room. It starts zeroed. */
#pragma once

#include <stddef.h>

struct pointers {
    void **items;
    size_t length, capacity;
};

/* Makes room for one more. Both return 0 or -ENOMEM. */
int pointers_reserve(struct pointers *pointers);
int pointers_add(struct pointers *pointers, const void *item);

/* For AUTO(pointers_clear). What the pointers point to stays. */
void pointers_clear_at(struct pointers *pointers);
