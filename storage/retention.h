/*
 * Keeps a store within its limits. By age, whatever has expired goes. By size, the user who holds
 * most loses their oldest block, so one user's flood costs nobody else their history.
 *
 * Each function does a small step in one transaction, and spares the block that a waiting batch is
 * for. It returns 1 if it did something, 0 if nothing was left to do, or -errno.
 */
#pragma once

#include "storage/writer.h"

/* For a viewer who does not see all, the size is that of their own events, and only those go. */
int retention_evict_by_size(struct writer *writer, struct viewer owner, int64_t max_used_bytes,
                            struct error *error);

/* `from_block` starts at 0, and carries the search on from one step to the next. */
int retention_evict_by_age(struct writer *writer, struct viewer owner, int64_t before_us,
                           int64_t *from_block, struct error *error);

/* Gives free pages back to the file system, while the file is larger than `max_file_bytes`. */
int retention_shrink(struct store *store, int64_t max_file_bytes, struct error *error);

/* Empties the log and gives up claimed space, unless a reader outside is busy. 0 or -errno. */
int retention_empty_log(struct store *store, struct error *error);
