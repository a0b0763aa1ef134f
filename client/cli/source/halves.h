/*
 * A launch of `torchrun` whose workers start as the minute turns is stored under two ids, since its
 * hosts cannot agree on one. A reader finds such halves by their processes, and takes them as one
 * run with the earlier id. docs/report.md gives the rule.
 */
#pragma once

#include "client/cli/source/selection.h"
#include "client/cli/source/source.h"
#include "proto/identity.h"

/* It starts zeroed. */
struct halves {
    struct half *table;
    size_t joined;

    /* The last --run that was asked about, and a process of the run that it named. */
    struct run_id asked, id, name;
    int64_t uid;
    char uid_text[24];
};

void halves_deinit(struct halves *halves);

/* Takes any processes, and then joins the halves among them. */
void halves_note(struct halves *halves, const struct event_view *process);
void halves_join(struct halves *halves);

/* Looks for the other half of the run with this id. */
int halves_seek(struct halves *halves, const char *id, source_asker *ask, void *context,
                struct error *error);

/* Asks the query, of both halves wherever it names one. */
int halves_ask(struct halves *halves, const Wire__Query *query, struct consumer *consumer,
               source_asker *ask, void *context, struct error *error);

/* The event, or `copy` of it with the id of its whole run. */
const struct event_view *halves_rename(const struct halves *halves, const struct event_view *event,
                                       struct event_view *copy);
