#include "client/cli/study/study.h"

#include <string.h>

#include "base/units.h"
#include "client/cli/common/hooks.h"
#include "client/cli/common/jit_level.h"
#include "client/cli/common/outcome.h"
#include "client/cli/study/findings.h"
#include "client/cli/study/functions.h"
#include "client/cli/study/ordering.h"
#include "client/cli/study/pass_times.h"
#include "client/cli/study/pending.h"
#include "client/cli/study/remarks.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/scope_tree.h"
#include "client/cli/study/workers.h"

struct student {
    struct onlooker *onlooker;
    bool is_brief;
    bool has_peers; /* it is of one run, in several processes */
    size_t members; /* the processes that are no launchers */
    struct ordering ordering;
    struct workers workers;
    struct run_facts runs;
    struct functions functions;
    struct scope_tree tree;
    json_t *study, *ends, *pending, *remarks, *passes;
    json_t *ranks; /* a set */
};

static void take_process(void *context, const struct event_view *process)
{
    struct student *student = context;
    run_facts_add_process(&student->runs, process);
    student->members += !event_has(process, FIELD_COMMAND);
    int64_t rank = event_number(process, FIELD_RANK);
    if (event_has(process, FIELD_RANK))
        json_object_setn_new_nocheck(student->ranks, (const char *)&rank, sizeof rank, json_true());
    int64_t key = table_process_key(process);
    int64_t end_us =
        saturating_add(event_number(process, FIELD_TIME), event_number(process, FIELD_DURATION_US));
    json_object_setn_new_nocheck(student->ends, (const char *)&key, sizeof key,
                                 json_pack("{sIsb}", "end_us", (json_int_t)end_us, "running",
                                           event_number(process, FIELD_STATE) == PROCESS_RUNNING));
}

static void take_compilation(struct student *student, const struct event_view *event)
{
    bool again = functions_add(&student->functions, event);
    run_facts_add_compilation(&student->runs, event);
    if (!student->is_brief)
        scope_tree_add(&student->tree, event);
    if (student->has_peers)
        workers_add(&student->workers, event, again);
    if (student->onlooker)
        student->onlooker->see(student->onlooker, run_facts_origin(&student->runs, event), event,
                               again);
}

/* Most graphs are single ops, which say nothing of how well the model clusters. */
static void take_clustering(json_t *sum, const struct event_view *event)
{
    table_add(sum, "graphs", 1);
    if (event_number(event, FIELD_CLUSTER_COUNT) <= 0)
        return;
    table_add(sum, "clustered_graphs", 1);
    table_add(sum, "clusters", event_number(event, FIELD_CLUSTER_COUNT));
    table_add(sum, "clustered_nodes", event_number(event, FIELD_CLUSTERED_NODE_COUNT));
    table_add(sum, "unclustered_nodes", event_number(event, FIELD_UNCLUSTERED_NODE_COUNT));
}

static void take_hook(json_t *study, const struct event_view *hook)
{
    if (hook_is_vital(event_text(hook, FIELD_NAME)) && event_has(hook, FIELD_ERROR))
        json_object_set_new(
            study, "doubt",
            table_format("compilations went unrecorded, as %.300s", event_text(hook, FIELD_ERROR)));
}

static void take_in_order(void *context, const struct event_view *event)
{
    struct student *student = context;
    switch (event_number(event, FIELD_KIND)) {
    case KIND_COMPILATION:
        take_compilation(student, event);
        break;
    case KIND_REMARK:
        remarks_add(student->remarks, event);
        break;
    case KIND_HOOK:
        take_hook(student->study, event);
        break;
    default:
        table_mention(student->study, "jit_levels", jit_level_name(event, FIELD_GENERAL_JIT_LEVEL));
    }
}

/* Sums need no order, and a start is matched within its own process. */
static void take_event(void *context, const struct event_view *event)
{
    struct student *student = context;
    int64_t kind = event_number(event, FIELD_KIND);
    if (kind == KIND_COMPILATION || kind == KIND_COMPILATION_START)
        pending_add(student->pending, event);

    if (kind == KIND_CLUSTERING)
        take_clustering(json_object_get(student->study, "clustering"), event);
    else if (kind == KIND_PASS)
        pass_times_add(student->passes, event);
    else if (kind != KIND_COMPILATION_START && student->members > 1)
        ordering_add(&student->ordering, event);
    else if (kind != KIND_COMPILATION_START)
        take_in_order(student, event);
}

/* Hooks are told of once, at the start, and hold whatever part of the run is asked about. */
static int read_events(struct student *student, struct reading *reading,
                       const struct selection *selection, struct error *error)
{
    const unsigned hooks = 1u << KIND_HOOK;
    const unsigned kinds = 1u << KIND_COMPILATION | 1u << KIND_COMPILATION_START |
                           1u << KIND_REMARK | 1u << KIND_CLUSTERING |
                           (student->is_brief ? 0 : 1u << KIND_PASS) | 1u << KIND_JIT_LEVEL;
    const Wire__Query *query = &selection->query;
    bool is_whole = !selection_is_narrower_than_processes(selection) && !query->after &&
                    !(*query->run && (query->since_us || query->until_us));
    struct selection whole;
    selection_widen(&whole, selection);
    int r = reading_fold(reading, selection, kinds | (is_whole ? hooks : 0), take_event, student,
                         error);
    if (r == 0 && !is_whole)
        r = reading_fold(reading, &whole, hooks, take_event, student, error);
    ordering_finish(&student->ordering, take_in_order, student);
    return r;
}

static json_t *list_unfinished(const struct student *student, const struct selection *selection)
{
    if (!pending_is_reliable(selection))
        return json_array();

    json_t *starts = pending_list(student->pending), *start;
    size_t i;
    json_array_foreach(starts, i, start) {
        int64_t key = table_number(start, "process"), time_us = MAX(table_number(start, "time"), 0);
        const json_t *end = json_object_getn(student->ends, (const char *)&key, sizeof key);
        table_add(start, "elapsed_us", MAX(table_number(end, "end_us") - time_us, 0));
        table_add(start, "started_us", time_us);
        json_object_set_new(start, "in_progress", json_boolean(!end || table_flag(end, "running")));
        json_object_del(start, "process");
        json_object_del(start, "time");
    }
    return starts;
}

static void sum_functions(json_t *run, const json_t *functions)
{
    static const char *const sums[] = {"cache_hits", "failed"};
    size_t i, m;
    json_t *function, *miss;
    json_array_foreach(functions, i, function) {
        for (size_t s = 0; s < ARRAY_LENGTH(sums); s++)
            table_add(run, sums[s], table_number(function, sums[s]));
        json_array_foreach(json_object_get(function, "cache_misses"), m, miss)
            table_add(run, "cache_misses", table_number(miss, "count"));
    }
}

static void note_unlisted(json_t *study, const struct functions *functions)
{
    if (functions->unlisted.count == 0)
        return;
    json_t *unlisted = json_object();
    table_add(unlisted, "functions", functions->unlisted.count);
    table_add(unlisted, "compile_time_us", functions->unlisted.compile_time_us);
    table_add(unlisted, "cache_hits", functions->unlisted_hits);
    table_add(json_object_get(study, "run"), "cache_hits", functions->unlisted_hits);
    json_object_set_new(study, "unlisted", unlisted);
}

/* Ranks are numbered from 0, so a host that has not been heard from leaves a hole among them. */
static json_t *find_absent_rank(const struct student *student, const struct selection *selection)
{
    const field_set whole = FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_RUN_NAME) | FIELD_BIT(FIELD_UID);
    if (!student->has_peers || table_number(json_object_get(student->study, "run"), "hosts") < 2 ||
        selection->tested & field_sets.home[HOME_PROCESS] & ~whole || selection->query.since_us ||
        selection->query.until_us)
        return NULL;
    for (int64_t rank = 0; rank < (int64_t)json_object_size(student->ranks); rank++)
        if (!json_object_getn(student->ranks, (const char *)&rank, sizeof rank))
            return table_format("there is no record of rank %s, though there is of higher ones",
                                say_count(rank).text);
    return NULL;
}

static void note_doubt(const struct student *student, const struct selection *selection)
{
    json_t *study = student->study;
    const json_t *run = json_object_get(study, "run");
    json_t *doubt = !table_number(run, "runs")        ? json_string("no run matches the filters")
                    : table_number(run, "unattached") ? json_string(JOB_NOTHING_ATTACHED)
                                                      : run_facts_doubt(run) ?: find_absent_rank(student, selection);
    if (doubt)
        json_object_set_new(study, "doubt", doubt);
}

/* It also lets go of all that the student holds, so it runs after a failure too. */
static int conclude(struct student *student, struct reading *reading,
                    const struct selection *selection, struct error *error)
{
    json_t *study = student->study, *functions;
    AUTO(json_decref) json_t *runs = run_facts_list(&student->runs);
    run_facts_finish(&student->runs, &selection->query);
    json_t *remarks = remarks_finish(student->remarks);
    int r = functions_finish(&student->functions, reading, remarks, &functions, error);

    json_object_set_new(study, "run", run_facts_sum(runs));
    sum_functions(json_object_get(study, "run"), functions);
    json_object_set_new(study, "functions", functions);
    note_unlisted(study, &student->functions);
    json_object_set_new(study, "annotations", scope_tree_finish(&student->tree));
    json_object_set_new(study, "unfinished", list_unfinished(student, selection));
    json_object_set_new(study, "remarks", remarks);
    json_object_set_new(study, "passes", pass_times_sorted(student->passes));
    workers_finish(&student->workers, study);
    note_doubt(student, selection);
    findings_add(study, selection_is_narrower_than_processes(selection) ||
                            (*selection->query.run && selection->query.until_us));
    return r;
}

static int make(struct reading *reading, const struct selection *given, struct onlooker *onlooker,
                bool is_brief, size_t plain_max, json_t **made, struct error *error)
{
    AUTO(json_decref)
    json_t *study =
        json_pack("{snsnsnsns{}}", "verdict", "health", "run", "findings", "clustering");
    AUTO(json_decref) json_t *ends = json_object();
    AUTO(json_decref) json_t *pending = json_object();
    AUTO(json_decref) json_t *remarks = json_object();
    AUTO(json_decref) json_t *passes = json_object();
    AUTO(json_decref) json_t *ranks = json_object();
    struct student student = {onlooker, is_brief, .study = study, ends,
                              pending,  remarks,  passes,         ranks};
    student.functions.plain_max = MAX(plain_max, STUDY_FEW);
    int r = ordering_fold_processes(reading, given, take_process, &student, error);

    /* Another run may become the last between one question and the next. */
    struct selection selection;
    selection_copy(&selection, given);
    AUTO(json_decref) json_t *runs = run_facts_list(&student.runs);
    if (strcasecmp(given->query.run, "last") == 0 && json_array_size(runs) > 0)
        run_facts_pin(&selection, json_array_get(runs, 0));
    selection.unread = UNSTUDIED_FIELDS;
    student.has_peers = student.members > 1 && json_array_size(runs) == 1;
    r = r ?: read_events(&student, reading, &selection, error);

    struct error later_error;
    int concluded = conclude(&student, reading, &selection, r < 0 ? &later_error : error);
    r = r ?: concluded;
    *made = r == 0 ? TAKE(study) : NULL;
    return r;
}

int study_make(struct reading *reading, const struct selection *given, struct onlooker *onlooker,
               size_t plain_max, json_t **made, struct error *error)
{
    return make(reading, given, onlooker, false, plain_max, made, error);
}

int study_make_brief(struct reading *reading, const struct selection *given,
                     struct onlooker *onlooker, size_t plain_max, json_t **made,
                     struct error *error)
{
    return make(reading, given, onlooker, true, plain_max, made, error);
}
