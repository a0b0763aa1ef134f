/*
 * A list that only grows, by compare-and-swap at its end. Any thread may walk it while others add.
 * With no lock there is nothing for a callback to deadlock on, or for a fork to leave held.
 */
#pragma once

#include <stdbool.h>

/* The head of a chain, and also the first member of each element. */
struct chain {
    struct chain *_Atomic next;
};

/* The element after a head or another element, or NULL. */
static inline void *chain_next(const void *link)
{
    return ((const struct chain *)link)->next;
}

/* Returns 0 if `added` may follow `earlier`. */
typedef int chain_check(const void *earlier, const void *added, void *context);

/*
 * Appends the element once it has passed the check against all that come before it, whoever adds
 * them meanwhile. Else returns the check's result, or -ENOSPC if it passed and has no room.
 */
int chain_append(struct chain *head, struct chain *added, bool has_room, chain_check *check,
                 void *context);
