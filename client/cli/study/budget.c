#include "client/cli/study/budget.h"

#include <string.h>

#include "base/units.h"
#include "client/cli/study/comparison.h"
#include "client/cli/study/functions.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/scopes.h"
#include "client/cli/study/workers.h"

enum {
    NAMED_OFFENDERS = 3, /* of a budget for the whole run */
    OFFENDERS_MAX = 1000,
};

static void note_offender(struct budget *budget, const char *rule, const char *limit,
                          const struct event_view *event)
{
    const char *name = event_text(event, FIELD_NAME), *site = event_text(event, FIELD_SITE);
    json_t *row = table_find(budget->offenders, "rule", rule, "limit", limit, "name", name, "site",
                             site, NULL);
    if (!row && json_object_size(budget->offenders) < OFFENDERS_MAX) {
        row = table_row(budget->offenders, "rule", rule, "limit", limit, "name", name, "site", site,
                        NULL);
        table_copy(row, event, FIELD_BIT(FIELD_ANNOTATION) | FIELD_BIT(FIELD_DETAIL));
    }
    if (row)
        table_add(row, "count", 1);
}

/* The scope may be at any depth, so that a gate does not pass for want of an outer name. */
static bool is_under(const char *annotation, const char *wanted)
{
    size_t length = strlen(wanted);
    for (struct scope_name scope; *annotation; scope_next(&annotation, &scope)) {
        if (strncmp(annotation, wanted, length) != 0)
            continue;
        const char *end = annotation + length;
        for (const char *rest = annotation; rest < end && scope_next(&rest, &scope);)
            if (end == scope.text + scope.length ||
                (scope.digits && end == scope.digits + strspn(scope.digits, "0123456789")))
                return true;
    }
    return false;
}

static bool is_after_warm_up(const struct budget *budget, int64_t origin_us,
                             const struct event_view *event)
{
    if (budget->warm_up_us != BUDGET_UNSET)
        return compilation_span(event).start_us > saturating_add(origin_us, budget->warm_up_us);

    const char *text = budget->warm_up_text, *annotation = event_text(event, FIELD_ANNOTATION);
    struct scope_name last, scope;
    scope_next(&text, &last);
    while (scope_next(&annotation, &scope))
        if (scope.length == last.length && memcmp(scope.text, last.text, last.length) == 0 &&
            scope_number(&scope) > scope_number(&last))
            return true;
    return false;
}

static void see(struct onlooker *onlooker, int64_t origin_us, const struct event_view *event,
                bool again)
{
    struct budget *budget = (struct budget *)onlooker;
    if (event_number(event, FIELD_EAGER))
        return;
    for (size_t i = 0; i < budget->n_quiet_scopes; i++)
        if (is_under(event_text(event, FIELD_ANNOTATION), budget->quiet_scopes[i]))
            note_offender(budget, "none-under", budget->quiet_scopes[i], event);
    if (budget->warm_up_text && is_after_warm_up(budget, origin_us, event))
        note_offender(budget, "none-after", budget->warm_up_text, event);
}

void budget_init(struct budget *budget)
{
    *budget = (struct budget){{see},
                              BUDGET_UNSET,
                              BUDGET_UNSET,
                              BUDGET_UNSET,
                              .warm_up_us = BUDGET_UNSET,
                              .offenders = json_object()};
}

int budget_set_warm_up(struct budget *budget, const char *text, struct error *error)
{
    budget->warm_up_text = text;
    if (parse_duration(text, &budget->warm_up_us) == 0)
        return 0;
    budget->warm_up_us = BUDGET_UNSET;
    const char *rest = text;
    struct scope_name scope;
    if (scope_next(&rest, &scope) && scope.digits && !*rest)
        return 0;
    return fail(error, -EINVAL,
                "'%.80s' is neither a time, as 30s is, nor one numbered scope, as 'step 10' is",
                text);
}

/* Takes `text`. `about` may be NULL. */
static json_t *breach(json_t *breaches, const char *rule, const json_t *about, json_t *text)
{
    json_t *row = json_pack("{ssso}", "rule", rule, "text", text);
    functions_point_at(row, about);
    json_array_append_new(breaches, row);
    return row;
}

static void add_evidence(json_t *breach, const json_t *function, bool with_name)
{
    const char *cause = table_text(json_array_get(json_object_get(function, "causes"), 0), "text");
    if (with_name || *cause)
        json_array_append_new(table_list(breach, "evidence"),
                              table_format("%s%s%s", with_name ? table_text(function, "text") : "",
                                           with_name && *cause ? ": " : "", cause));
}

static void judge_record(json_t *breaches, const json_t *study, const char *which,
                         bool may_be_running)
{
    const json_t *run = json_object_get(study, "run");
    const char *fault = table_text(study, "doubt");
    if (!*fault && table_number(run, "killed"))
        fault = "a signal ended it early";
    else if (!*fault && !may_be_running && strcmp(table_text(run, "state"), "running") == 0)
        fault = "it is still running, so its record is incomplete; --running judges it so far";
    if (*fault)
        breach(breaches, "record", NULL, table_format("%s cannot be judged: %s", which, fault));
}

/* Its time and its count are in no figure. */
static void judge_unfinished(json_t *breaches, const json_t *study)
{
    size_t i;
    json_t *finding;
    json_array_foreach(json_object_get(study, "findings"), i, finding)
        if (strcmp(table_text(finding, "kind"), "unfinished") == 0)
            breach(breaches, "record", finding, json_incref(json_object_get(finding, "text")));
}

/* Takes `text`. */
static void blame_most(json_t *breaches, const char *rule, json_t *functions, const char *key,
                       json_t *text)
{
    AUTO(json_decref) json_t *sorted = table_sorted(functions, key);
    json_t *row = NULL, *function;
    size_t i;
    json_array_foreach(sorted, i, function) {
        if (table_flag(function, "eager") && strcmp(key, "compile_time_us") != 0)
            continue;
        row = row ?: breach(breaches, rule, function, json_incref(text));
        if (json_array_size(json_object_get(row, "evidence")) < NAMED_OFFENDERS)
            add_evidence(row, function, true);
    }
    if (!row)
        breach(breaches, rule, NULL, json_incref(text));
    json_decref(text);
}

static int64_t counted_compilations(const json_t *row)
{
    return table_number(row, "compilations") - table_number(row, "eager_compilations");
}

static int64_t counted_time_us(const json_t *row)
{
    return table_number(row, "compile_time_us");
}

/* A budget must not depend on how many ranks there are. Sets `*where` to " in" the one that has the
 * most, or to "" for a run that is judged whole. */
static int64_t most_in_one(const json_t *study, int64_t (*of)(const json_t *), json_t **where)
{
    bool ranked = strcmp(workers_noun(study), "rank") == 0;
    const json_t *worst = NULL;
    size_t i;
    json_t *worker;
    json_array_foreach(json_object_get(study, ranked ? "ranks" : "hosts"), i, worker)
        worst = !worst || of(worker) > of(worst) ? worker : worst;
    AUTO(json_decref) json_t *label = workers_label(worst);
    *where = worst ? table_format(" in %s", json_string_value(label)) : json_string("");
    return of(worst ?: json_object_get(study, "run"));
}

static void judge_totals(json_t *breaches, const struct budget *budget, const json_t *study)
{
    json_t *functions = json_object_get(study, "functions"), *function;
    AUTO(json_decref) json_t *most_often = NULL;
    int64_t count = most_in_one(study, counted_compilations, &most_often);
    if (budget->max_compilations != BUDGET_UNSET && count > budget->max_compilations)
        blame_most(breaches, "max-compilations", functions,
                   json_object_get(study, "spread") ? "most_compilations" : "compilations",
                   table_format("%s compilation%s%s, where the most allowed is %s",
                                say_count(count).text, plural(count), json_string_value(most_often),
                                say_count(budget->max_compilations).text));

    AUTO(json_decref) json_t *longest = NULL;
    int64_t time_us = most_in_one(study, counted_time_us, &longest);
    if (budget->max_compile_time_us != BUDGET_UNSET && time_us > budget->max_compile_time_us)
        blame_most(breaches, "max-compile-time", functions, "compile_time_us",
                   table_format("%s of compile time%s, where the most allowed is %s",
                                say_duration(time_us).text, json_string_value(longest),
                                say_duration(budget->max_compile_time_us).text));

    size_t i;
    json_array_foreach(functions, i, function) {
        int64_t again = table_number(function, "most_recompiles");
        if (budget->max_recompilations == BUDGET_UNSET || again <= budget->max_recompilations ||
            table_flag(function, "eager"))
            continue;
        AUTO(json_decref) json_t *label = functions_label(function);
        json_t *text = table_format("%s recompiled %s time%s, where the most allowed is %s",
                                    json_string_value(label), say_count(again).text, plural(again),
                                    say_count(budget->max_recompilations).text);
        add_evidence(breach(breaches, "max-recompiles", function, text), function, false);
    }
}

static void judge_offenders(json_t *breaches, json_t *offenders)
{
    const char *key;
    json_t *offender;
    json_object_foreach(offenders, key, offender) {
        const char *rule = table_text(offender, "rule"), *detail = table_text(offender, "detail");
        const char *annotation = table_text(offender, "annotation");
        int64_t count = table_number(offender, "count");
        AUTO(json_decref) json_t *label = functions_label(offender);
        json_t *row = breach(breaches, rule, offender,
                             table_format("%s compiled %s time%s %s %s", json_string_value(label),
                                          say_count(count).text, plural(count),
                                          rule + strlen("none-"), table_text(offender, "limit")));
        if (*annotation || *detail)
            json_array_append_new(table_list(row, "evidence"),
                                  table_format("first%s%s%s%s", *annotation ? " under " : "",
                                               annotation, *detail ? ": " : "", detail));
    }
}

static bool is_forbidden(const struct budget *budget, const char *warning)
{
    int64_t number = 0;
    struct error ignored;
    field_parse(FIELD_WARNING, warning, &number, &ignored);
    for (size_t i = 0; i < budget->n_forbidden; i++)
        if (budget->forbidden[i] == number)
            return true;
    return budget->forbids_all;
}

static void judge_remarks(json_t *breaches, const struct budget *budget, const json_t *study)
{
    size_t i;
    json_t *remark;
    json_array_foreach(json_object_get(study, "remarks"), i, remark) {
        if (!is_forbidden(budget, table_text(remark, "warning")))
            continue;
        AUTO(json_decref) json_t *label = functions_label(remark);
        json_t *row = breach(breaches, "forbid", remark,
                             table_format("%s: %s is forbidden", json_string_value(label),
                                          table_text(remark, "warning")));
        if (*table_text(remark, "debug_information"))
            json_array_append_new(table_list(row, "evidence"),
                                  table_format("%.200s", table_text(remark, "debug_information")));
    }
}

/* Times are left out, since they differ from machine to machine. */
static bool is_worse(const json_t *change)
{
    const json_t *before = json_object_get(change, "before"),
                 *after = json_object_get(change, "after");
    if (strcmp(table_text(change, "what"), "remark") == 0)
        return table_flag(change, "at_new_site");
    return strcmp(table_text(change, "what"), "function") == 0 &&
           (table_number(after, "compilations") > table_number(before, "compilations") ||
            table_number(after, "failed") > table_number(before, "failed"));
}

static void judge_against(json_t *breaches, const json_t *study, const json_t *baseline)
{
    const json_t *ours = json_object_get(study, "run"), *theirs = json_object_get(baseline, "run");
    if (!json_object_get(baseline, "file") &&
        json_equal(json_object_get(ours, "run"), json_object_get(theirs, "run")) &&
        table_number(ours, "started_us") == table_number(theirs, "started_us"))
        breach(breaches, "baseline", NULL,
               json_string("the baseline is the very run that is being judged"));

    AUTO(json_decref) json_t *changes = comparison_make(baseline, study);
    size_t i;
    json_t *change;
    json_array_foreach(changes, i, change) {
        if (!is_worse(change))
            continue;
        json_t *row =
            breach(breaches, "baseline", change,
                   table_format("worse than the baseline: %s", table_text(change, "text")));
        if (json_object_get(change, "evidence"))
            json_array_append(table_list(row, "evidence"), json_object_get(change, "evidence"));
    }
}

json_t *budget_judge(struct budget *budget, const json_t *study, const json_t *baseline)
{
    json_t *breaches = json_array();
    AUTO(json_decref) json_t *offenders = TAKE(budget->offenders);
    judge_record(breaches, study, "the run", budget->may_be_running);
    judge_unfinished(breaches, study);
    judge_totals(breaches, budget, study);
    judge_offenders(breaches, offenders);
    judge_remarks(breaches, budget, study);
    if (baseline) {
        judge_record(breaches, baseline, "the baseline", false);
        judge_against(breaches, study, baseline);
    }
    return breaches;
}
