/*
 * Reads a store that another host may be writing, or was killed writing. SQLite's own way needs
 * memory that is shared with the writer, and locks, so this gives it the two files as they were at
 * one moment, with neither. It writes nothing and copies nothing.
 *
 * The writer only adds to its log, until it starts that over under a new header, and changes a page
 * of the database only by copying it from the log. So what was read belongs to that one moment if
 * the log's header is still the same, and the log has no page that was read from the database. Use
 * nothing that was read until afar_is_sound() has said so.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

#include <stdbool.h>

struct afar;

int afar_open(const char *path, struct afar **made, struct error *error);

/* After the connection that used it has been closed. */
void afar_free(struct afar *afar);

/* The name of the VFS to open the path with, for one read-only connection in exclusive mode. */
const char *afar_vfs(const struct afar *afar);

/* About all that has been read so far. Once it is not, only opening again helps. */
bool afar_is_sound(struct afar *afar);
