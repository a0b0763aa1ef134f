/* A run to compare with, as people name one: an id, a name, "last", or a store's file. */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/reading.h"

/* The study of that run. Of a `file`, it is the last run in it. */
int rival_study(struct reading *reading, const struct selection *filters, const char *name,
                json_t **study, struct error *error);

/* The study of the last run of the same program before `later`'s, and before the reading's --until;
 * or of the first from its --since on. */
int rival_study_previous(struct reading *reading, const json_t *later, json_t **study,
                         struct error *error);
