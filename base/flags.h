/*
 * Command lines. One table gives getopt its options, --help its text, the manual its page and the
 * shells their completions, so that none of them can drift.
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

/* Likewise. `main` gets the command's name as argv[0], and calls flags_parse() before it acts. */
struct subcommand {
    const char *name, *summary;
    int (*main)(int argc, char **argv);
};

/* In its texts, an indented line is an example, and `backquotes` mark what is typed. */
struct usage {
    const char *command, *synopsis, *description, *epilogue;
    const struct flag *tables[4];
    bool takes_arguments;   /* among its options */
    bool stops_at_argument; /* the rest is another program's command line */
    const struct subcommand *commands;
};

typedef int flag_taker(void *context, int id, const char *value, struct error *error);

/*
 * Hands each option and argument to `take`, and returns the index of the first that it left. Exits
 * for --help, --version and wrong usage, and if the first word is --manual (base/roff.h) or
 * --complete (base/completion.h).
 */
int flags_parse(const struct usage *usage, int argc, char **argv, flag_taker *take, void *context);

/* NULL if there is none of that name. */
const struct subcommand *flags_command(const struct usage *usage, const char *name);

_Noreturn void flags_refuse(const struct usage *usage, const char *message);

int flag_size(const char *text, int64_t min_bytes, int64_t *size_bytes, struct error *error);
int flag_duration(const char *text, int64_t *duration_us, struct error *error);
