/*
 * One history from this host's daemon and the stores and spools of the user's other hosts. A
 * process is on one host, so nothing comes twice, and nothing is copied: each source runs the query
 * itself, and their rows are passed on in the order of time. Ids are those of each row's own store.
 */
#pragma once

#include "client/cli/source/source.h"

struct braid;

/* `*made` is NULL if no other host shares the home. */
int braid_find(struct braid **made, struct error *error);
void braid_free(struct braid *braid);

/* Whether an answer has lacked a store that could not be read, with a word on stderr. */
bool braid_has_left_out(const struct braid *braid);

/* It gives no cursor and takes none. It follows other hosts only for a run that they have. */
int braid_ask(struct braid *braid, struct remote *remote, const Wire__Query *query,
              struct consumer *consumer, struct error *error);
