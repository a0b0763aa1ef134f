/* `xlact check`. */
#include <string.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/misspelling.h"
#include "client/cli/study/rival.h"
#include "client/cli/table_print.h"

enum {
    FLAG_MAX_COMPILATIONS = FLAG_AFTER_READING,
    FLAG_MAX_COMPILE_TIME,
    FLAG_MAX_RECOMPILES,
    FLAG_NONE_UNDER,
    FLAG_NONE_AFTER,
    FLAG_FORBID,
    FLAG_BASELINE,
    FLAG_RUNNING,
};

static const struct flag flags[] = {
    {"max-compilations", FLAG_MAX_COMPILATIONS, "N",
     "In all, or in any one rank; cache hits count"},
    {"max-compile-time", FLAG_MAX_COMPILE_TIME, "TIME", "In all, or in any one rank: 90s, 5min"},
    {"max-recompiles", FLAG_MAX_RECOMPILES, "N", "Of any one function in one process"},
    {"none-under", FLAG_NONE_UNDER, "SCOPE", "No compilation under this annotation"},
    {"none-after", FLAG_NONE_AFTER, "WARM-UP", "None after this time, or scope: 30s, 'step 10'"},
    {"forbid", FLAG_FORBID, "WARNING|all", "No such remark: GRAPH_BREAK,RECOMPILE_STORM"},
    {"baseline", FLAG_BASELINE, "RUN|FILE", "No function compiles more, and no remark is new"},
    {"running", FLAG_RUNNING, NULL, "Judge a run that has not ended, so far"},
    {0},
};

static const struct usage usage = {
    "xlact check",
    FILTERS_SYNOPSIS,
    "Exits 1, and names the offender, if a run is over its budget: the last run, unless the "
    "filters\n"
    "name another. The single ops of eager code count only for time. A run that lost events, is\n"
    "incomplete, or that nothing attached to never passes.",
    "Examples:\n  xlact check --max-compilations 10 --none-after 'step 2'\n"
    "  xlact check --baseline tests/baseline.db",
    {flags, selection_flags, reading_flags},
    .takes_arguments = true};

static const struct column columns[] = {{"rule"}, {"name"}, {"site"}, {"text"}, {"evidence"}, {0}};

struct check {
    struct reading reading;
    struct budget budget;
    const char *baseline;
};

static int take_count(const char *text, int64_t *count, struct error *error)
{
    if (parse_integer(text, count) < 0 || *count < 0)
        return fail(error, -EINVAL, "'%.40s' is not a count", text);
    return 0;
}

static int take_warnings(struct budget *budget, char *list, struct error *error)
{
    int r = *list ? 0 : fail(error, -EINVAL, "the value is empty");
    for (const char *warning; r == 0 && (warning = strsep(&list, ", "));) {
        if (strcasecmp(warning, "all") == 0)
            budget->forbids_all = true;
        else if (budget->n_forbidden == BUDGET_LIST_MAX)
            r = fail(error, -E2BIG, "there may be at most %d warnings", BUDGET_LIST_MAX);
        else if (*warning)
            r = field_parse(FIELD_WARNING, warning, &budget->forbidden[budget->n_forbidden++],
                            error);
    }
    return r;
}

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct check *check = context;
    struct budget *budget = &check->budget;
    switch (flag) {
    case FLAG_MAX_COMPILATIONS:
        return take_count(value, &budget->max_compilations, error);
    case FLAG_MAX_COMPILE_TIME:
        return flag_duration(value, &budget->max_compile_time_us, error);
    case FLAG_MAX_RECOMPILES:
        return take_count(value, &budget->max_recompilations, error);
    case FLAG_NONE_UNDER:
        if (!*value || budget->n_quiet_scopes == BUDGET_LIST_MAX)
            return fail(error, -EINVAL, "give up to %d scopes, none of them empty",
                        BUDGET_LIST_MAX);
        budget->quiet_scopes[budget->n_quiet_scopes++] = value;
        return 0;
    case FLAG_NONE_AFTER:
        return budget_set_warm_up(budget, value, error);
    case FLAG_FORBID:
        return take_warnings(budget, (char *)value, error);
    case FLAG_BASELINE:
        check->baseline = value;
        return 0;
    case FLAG_RUNNING:
        budget->may_be_running = true;
        return 0;
    default:
        return reading_take(context, flag, value, error);
    }
}

static void print_verdict(struct reading *reading, const json_t *study, const json_t *breaches)
{
    if (reading->output.format != FORMAT_SHORT) {
        table_print_header(reading, columns);
        table_print_records(reading, columns, breaches);
        return;
    }
    size_t i, e;
    json_t *breach, *evidence;
    json_array_foreach(breaches, i, breach) {
        table_say(reading, "FAILED: ", table_text(breach, "text"));
        json_array_foreach(json_object_get(breach, "evidence"), e, evidence)
            table_say(reading, "  ", json_string_value(evidence));
    }
    const json_t *run = json_object_get(study, "run");
    int64_t eager = table_number(run, "eager_compilations");
    AUTO(json_decref)
    json_t *words = table_format("run %s is within its budget: %s%s%s%s.", table_text(run, "run"),
                                 table_text(study, "time_text"), eager ? "; " : "",
                                 eager ? say_count(eager).text : "",
                                 eager ? " of them single ops of eager code" : "");
    if (json_array_size(breaches) > 0)
        return;
    table_say(reading, "Passed: ", json_string_value(words));
    if (table_number(run, "exit_status"))
        fprintf(reading->output.out, "The job itself failed, with exit status %s.\n",
                say_count(table_number(run, "exit_status")).text);
}

int command_check(int argc, char **argv)
{
    static struct check check;
    struct reading *reading = &check.reading;
    budget_init(&check.budget);
    reading_parse(reading, &usage, argc, argv, take_flag);
    reading_default_to_last_run(reading);

    static json_t *study; /* left to the exit, which frees it sooner */
    AUTO(json_decref) json_t *baseline = NULL;
    struct error error;
    int r = reading_settle(reading, &error)
                ?: study_make_brief(reading, &reading->selection, &check.budget.onlooker,
                                    check.baseline ? SIZE_MAX : STUDY_FEW, &study, &error);
    struct selection whole;
    selection_for_other_run(&whole, &reading->selection);
    if (r == 0 && check.baseline)
        r = rival_study(reading, &whole, check.baseline, &baseline, &error);
    AUTO(json_decref) json_t *breaches = budget_judge(&check.budget, study, baseline);
    r = r ?: misspelling_judge(reading, &check.budget, study, breaches, &error);
    if (r == 0)
        print_verdict(reading, study, breaches);
    return reading_end(reading, r, &error) ?: json_array_size(breaches) > 0;
}
