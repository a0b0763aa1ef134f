/*
 * A rule about a name that the run does not have holds whatever the job did. A function is in the
 * record once it has compiled, so an unknown one is refused. A scope in which nothing happens is
 * not: it is refused only if the record has one that it may be a slip for. Whenever a misspelt
 * scope hides a compilation, the scope that was meant is in the record.
 */
#pragma once

#include "client/cli/study/budget.h"

/* Appends a breach for each doubtful name among the reading's filters and the budget's scopes. */
int misspelling_judge(struct reading *reading, const struct budget *budget, const json_t *study,
                      json_t *breaches, struct error *error);
