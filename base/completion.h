/*
 * What may stand for the last word of a command line. The shells' scripts in manual/ know no option
 * themselves: they run `PROGRAM --complete WORD...`, with the words unquoted, and get lines of
 *
 *   WORD<tab>MEANING   the whole word; one that ends in '=' is to be typed on, with no space
 *   <tab>files N       a file's name, after the word's first N characters
 *   <tab>groups N      a group's name, likewise
 *   <tab>command N     the last N words are another program's command line
 *
 * An option's value is completed by what --help calls it. FILE, PATH, STORE and DIR take files, a
 * word in lower case stands for itself, as in "N|all", and the choices for a FORMAT are those that
 * its help begins with: "short, json or csv".
 */
#pragma once

#include "base/flag_list.h"

#define COMPLETION_FLAG "--complete"

struct completion {
    const struct flag_list *list;
    const struct flag *flag; /* whose value is being typed; NULL for an argument */
    const char *word;
    size_t lead;     /* how much of the word stays as it is, such as "--kind=" */
    int n_arguments; /* before the word */
    bool offered;
    const char *values[FLAGS_MAX]; /* the last that each option was given */
};

static inline const char *completion_typed(const struct completion *completion)
{
    return completion->word + completion->lead;
}

/* The value that the line gives an option, or NULL. */
const char *completion_given(const struct completion *completion, const char *name);

/* Whether the option's value is called so, perhaps among others: "RUN|FILE", "KIND[,..]". */
bool completion_takes(const struct completion *completion, const char *called);

/* Leaves it out if it does not begin as typed, or is not safe to show. */
void completion_offer(struct completion *completion, const char *text, const char *meaning);
void completion_offer_files(struct completion *completion);

/* For the values and arguments that only the program can know. */
typedef void completer(struct completion *completion);
void completion_extend(completer *complete);

/* argv[0] is COMPLETION_FLAG. Returns the exit status. */
int completion_print(const struct flag_list *list, int argc, char **argv);
