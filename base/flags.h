/* Command lines. One table gives getopt its options and --help its text, so the two cannot drift.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    FLAG_ARGUMENT = 1,    /* stands for a word that is no option */
    FLAG_LONG_ONLY = 256, /* ids from here on; a lower one is the option's letter */
    EXIT_USAGE = 2,
};

/* A table of these ends in a zeroed one. */
struct flag {
    const char *name;
    int id;
    const char *value; /* what --help calls it; NULL if it takes none */
    const char *help;
};

struct usage {
    const char *command, *synopsis, *description, *epilogue;
    const struct flag *tables[4];
    bool takes_arguments;   /* among its options */
    bool stops_at_argument; /* the rest is another program's command line */
};

typedef int flag_taker(void *context, int id, const char *value, struct error *error);

/*
 * Hands each option and argument to `take`, and returns the index of the first that it left. Exits
 * for --help, --version and wrong usage.
 */
int flags_parse(const struct usage *usage, int argc, char **argv, flag_taker *take, void *context);

_Noreturn void flags_refuse(const struct usage *usage, const char *message);

int flag_size(const char *text, int64_t min_bytes, int64_t *size_bytes, struct error *error);
int flag_duration(const char *text, int64_t *duration_us, struct error *error);
