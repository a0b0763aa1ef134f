/* --name and --grep for a report whose events have no names of their own, but whose rows do. */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/reading.h"

struct chooser {
    const char *name;
    struct pattern *pattern;
};

/* Keeps those two, and a bare name, from the query, and hands the rest on to reading_take(). */
int chooser_take(struct chooser *chooser, struct reading *reading, int flag, const char *value,
                 struct error *error);
void chooser_deinit(struct chooser *chooser);

/* A new array of the rows with that `name` or that pattern in their `name` or `reason`. */
json_t *chooser_apply(const struct chooser *chooser, const json_t *rows);

/* The same test for one row, in any letter case. */
bool chooser_may_want(const struct chooser *chooser, const json_t *row);
