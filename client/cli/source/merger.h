/*
 * Several stores read as one, each event once. Queries run on a scratch store, which gets all the
 * processes at first, and the events of a run or of a time when a query needs them.
 */
#pragma once

#include "client/cli/source/source.h"

struct merger;

/* `*made` starts as NULL. The path is borrowed. */
int merger_add(struct merger **made, const char *path, struct error *error);
void merger_free(struct merger *merger);

bool merger_has_file(const struct merger *merger, const char *path);

int merger_ask(struct merger *merger, const Wire__Query *query, struct consumer *consumer,
               struct error *error);
