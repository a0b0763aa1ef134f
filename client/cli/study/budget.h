/* What a run may do, and the ways in which one did more. */
#pragma once

#include "client/cli/study/study.h"

enum {
    BUDGET_UNSET = -1,
    BUDGET_LIST_MAX = 32,
};

/* It is the study's onlooker, since some rules are about single compilations. */
struct budget {
    struct onlooker onlooker;
    int64_t max_compilations, max_compile_time_us, max_recompilations;
    const char *quiet_scopes[BUDGET_LIST_MAX]; /* annotations to have no compilation under */
    size_t n_quiet_scopes;
    int64_t forbidden[BUDGET_LIST_MAX]; /* warnings */
    size_t n_forbidden;
    bool forbids_all, may_be_running;

    /* Warm-up ends at a time into the run, or with a numbered scope. */
    const char *warm_up_text;
    int64_t warm_up_us;

    json_t *offenders;
};

void budget_init(struct budget *budget);

/* "30s", or "step 10". */
int budget_set_warm_up(struct budget *budget, const char *text, struct error *error);

/*
 * A new array of the breaches, each with a `rule`, a `text` and, where one function or line is at
 * fault, its `name` and `site`. `baseline` is a study, or NULL. It ends the budget's life.
 */
json_t *budget_judge(struct budget *budget, const json_t *study, const json_t *baseline);
