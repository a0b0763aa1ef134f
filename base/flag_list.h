/* All of a command's options, with the standard ones, in a row and as getopt_long() takes them. */
#pragma once

#include <getopt.h>
#include <stddef.h>

#include "base/flags.h"

enum {
    FLAGS_MAX = 48,
    FLAG_VERSION = 2,
};

struct flag_list {
    const struct usage *usage;
    const struct flag *flags[FLAGS_MAX];
    struct option options[FLAGS_MAX + 1];
    char letters[2 * FLAGS_MAX + 3];
    size_t count;
};

static inline bool flag_has_letter(const struct flag *flag)
{
    return flag->id > ' ' && flag->id < FLAG_LONG_ONLY;
}

void flag_list_init(struct flag_list *list, const struct usage *usage);

/* NULL if no option has that id. */
const struct flag *flag_list_find(const struct flag_list *list, int id);
