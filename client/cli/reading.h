/* What every command that reads events shares: its options, where it asks, and where it prints. */
#pragma once

#include "client/cli/output.h"
#include "client/cli/source/halves.h"
#include "client/cli/source/selection.h"
#include "client/cli/source/source.h"

enum {
    FLAG_CURSOR = FLAG_AFTER_SELECTION,
    FLAG_AFTER_CURSOR,
    FLAG_NO_PAGER,
    FLAG_FLEET,
    FLAG_AFTER_READING,
};

enum {
    LINES_UNSET = -1,
};

#define FILTERS_SYNOPSIS "[OPTION]... [FIELD=VALUE | FIELD!=VALUE]..."

/* A command lists -n, -r and -a itself, with what they mean there. */
extern const struct flag reading_flags[];

/* It points into itself, and stays where it is. */
struct reading {
    struct selection selection;
    struct remote remote;
    struct output output;
    const char *db_path;   /* the first */
    struct merger *merger; /* if there are several */
    struct fleet *fleet;
    bool wants_time_order; /* from a fleet, which has no order of storing */
    bool all_hosts;        /* that share the home; whoever needs a cursor clears it before asking */
    struct braid *braid;   /* if there are any */
    bool is_settled;       /* then an answer is whole, or it fails */
    struct halves halves;
    Wire__Cursor after;
    int64_t lines; /* INT64_MAX for all */
    bool all, reverse, no_pager;
};

/* A flag_taker, whose context is the reading, for selection_flags, reading_flags, -n, -r and -a. */
int reading_take(void *context, int flag, const char *value, struct error *error);

/* flags_parse(), where `take` gets `reading` as its context and may hand on to reading_take(). */
int reading_parse(struct reading *reading, const struct usage *usage, int argc, char **argv,
                  flag_taker *take);

/* A reading of one run, with no options. It has the connection until that is copied back. */
void reading_init_for_run(struct reading *reading, const struct remote *remote, const char *id);

/* Has it read the last run, unless its filters say which processes or which time. */
void reading_default_to_last_run(struct reading *reading);

/* How many -n asks for, or else `usual`. */
static inline size_t reading_lines(const struct reading *reading, int64_t usual)
{
    return (size_t)(reading->lines == LINES_UNSET ? usual : reading->lines);
}

void reading_open_output(struct reading *reading);

/* A job that has just ended may have events, or its own end, still on their way to the store. */
int reading_settle(struct reading *reading, struct error *error);

/* Whether --db names this file. */
bool reading_reads_file(const struct reading *reading, const char *path);

int reading_ask(struct reading *reading, const Wire__Query *query, struct consumer *consumer,
                struct error *error);

/*
 * Spares a fleet's reader all but about `count` of the selection's runs, until the next call. If
 * there is a `total`, it is set to how many there were. Any other source is read whole, and gives
 * 0.
 */
int reading_narrow(struct reading *reading, struct selection *selection, enum run_order order,
                   size_t count, size_t *total, struct error *error);

typedef void event_taker(void *context, const struct event_view *event);

/* Hands `take` the selection's processes, as storage/roster.h gives them, the oldest first. */
int reading_fold_processes(struct reading *reading, const struct selection *selection,
                           event_taker *take, void *context, struct error *error);

/* Hands `take` the selection's events of the kinds in `kinds`, which has a bit for each, or is 0
 * for all. */
int reading_fold(struct reading *reading, const struct selection *selection, unsigned kinds,
                 event_taker *take, void *context, struct error *error);

/* Waits for the pager, says what went wrong if `r` is a failure, and returns the exit status. */
int reading_end(struct reading *reading, int r, const struct error *error);
