/*
 * Compile time by worker: a rank on its host, or, in a run that has no ranks, a host. Only those
 * that compiled are known. docs/report.md gives the keys that this adds to a study.
 */
#pragma once

#include "client/cli/common/table.h"

/* The nth time that a worker compiled one function for one signature. */
struct program {
    const json_t *function; /* its name, definition and first site */
    char *cause;            /* the first that was given for compiling it again, or NULL */
    struct program *repeat; /* the next time */
    int64_t workers, hits;  /* that compiled it; that of those found it in a persistent cache */

    /* Of the others, if they succeeded. */
    int64_t hosts, first_end_us;
    const struct worker *last_miss;
};

struct piece {
    struct program *program;
    int64_t time_us, end_us;
    bool hit, failed;
};

struct worker {
    json_t *row;
    const char *host;
    int64_t rank;         /* or -1 */
    struct piece *pieces; /* its compilations */
    size_t n_pieces, capacity;
    int64_t time_us, eager, again, hits;
};

/* Starts zeroed. */
struct workers {
    struct known_worker *table;
    struct known_program *programs;
    json_t *functions;
};

/* The workers that are compared, in the order of their hosts and ranks. */
struct crew {
    struct worker **workers;
    size_t count;
    int64_t hosts;
};

void workers_add(struct workers *workers, const struct event_view *event, bool again);

/* Empties it into the study, which has its `run`, if there are several. */
void workers_finish(struct workers *workers, json_t *study);

/* "rank 3 on n17", in a new string, for any row that has a rank, a host or both. */
json_t *workers_label(const json_t *row);

/* "rank", or "host" where the study's workers have none. */
const char *workers_noun(const json_t *study);
