/* A run to compare with, as people name one: an id, a name, "last", or a store's file. */
#pragma once

#include "client/cli/table.h"

/* The study of that run, under the reading's other filters. Of a file, it is the last run in it. */
int rival_study(struct reading *reading, const char *name, json_t **study, struct error *error);

/* The study of the run of the same program that came before `later`'s. */
int rival_study_previous(struct reading *reading, const json_t *later, json_t **study,
                         struct error *error);
