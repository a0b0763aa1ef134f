/* Cursors as text, and in a file that carries one from each use of a command to the next. */
#pragma once

#include "base/error.h"
#include "proto/wire.pb-c.h"

struct bookmark {
    char text[48];
};

struct bookmark bookmark_of(const Wire__Cursor *cursor);
int bookmark_parse(const char *text, Wire__Cursor *cursor, struct error *error);

/* Returns 1, or 0 if the file is missing or empty. */
int bookmark_load(const char *path, Wire__Cursor *cursor, struct error *error);

/* Replaces the file whole, or not at all. */
int bookmark_save(const char *path, const Wire__Cursor *cursor, struct error *error);
