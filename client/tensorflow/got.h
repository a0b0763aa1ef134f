/*
 * A loaded library reaches its own exported functions through words that the loader fills in: its
 * global offset table and its vtables. Rewriting one diverts those calls, and changes no code.
 */
#pragma once

#include <stdint.h>

struct link_map;

/* What the dynamic section holds under `tag`, or 0. */
uint64_t got_dynamic_value(const struct link_map *library, int64_t tag);

/* The table that the dynamic section names by `tag`, or NULL. */
const void *got_dynamic_table(const struct link_map *library, int64_t tag);

/*
 * Finds the word that the library's calls of `name`, which is at `function`, go through. Returns 0,
 * -ENOENT if there is none, or -EBUSY if it leads to another library.
 */
int got_find(const struct link_map *library, const char *name, const void *function, void ***slot);

/* Other threads may be calling through the word. Returns 0 or -errno. */
int got_write(void **slot, void *function);
