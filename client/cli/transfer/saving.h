/* A selection as a file, for `xlact export` and `xlact run --save`. */
#pragma once

#include "client/cli/reading.h"

enum saving_format {
    SAVING_UNKNOWN,
    SAVING_SQLITE,
    SAVING_PERFETTO,
};

enum saving_format saving_format_named(const char *name);
enum saving_format saving_format_of_path(const char *path);

/* `path` is as publish() takes it. */
int saving_write(struct reading *reading, enum saving_format format, const char *path,
                 struct error *error);
