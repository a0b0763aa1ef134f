#include "client/cli/run_summary.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/study.h"
#include "client/cli/totals.h"

enum {
    STUDIED_EVENTS_MAX = 100000, /* more would keep whoever waits for the job waiting */
};

#define DAEMON_WAS_AWAY "the daemon was away for a time, so a process killed then may be missing"
#define PLAIN_NAME "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

struct counts {
    int64_t events, compilations, remarks;
};

static int count_events(struct reading *reading, struct counts *counts, struct error *error)
{
    Wire__Query query = reading->selection.query;
    query.count_by = (char *)fields[FIELD_KIND].name;
    struct totals totals;
    totals_init(&totals, FIELD_KIND);
    int r =
        reading_ask(reading, &query, &totals.consumer, error) ?: totals_sort(&totals, false, error);
    for (const struct total *total = totals.all; total; total = total->hh.next) {
        int64_t kind = total->value.number, count = total->tally.count;
        counts->events = saturating_add(counts->events, kind == KIND_REMARK ? 0 : count);
        counts->compilations += kind == KIND_COMPILATION ? count : 0;
        counts->remarks += kind == KIND_REMARK ? count : 0;
    }
    totals_deinit(&totals);
    return r;
}

/* For a run that is too large to study now: what its processes tell, and the number alone. */
static int glance(struct reading *reading, const struct job *job, int64_t compilations,
                  json_t **study, struct error *error)
{
    struct run_facts facts = {0};
    int r =
        reading_fold_processes(reading, &reading->selection, run_facts_add_process, &facts, error);
    AUTO(json_decref) json_t *runs = run_facts_list(&facts);
    run_facts_finish(&facts, &reading->selection.query);
    *study = json_pack("{soso}", "run", run_facts_sum(runs), "time_text",
                       table_format("%s compilation%s in a run of %s", say_count(compilations).text,
                                    plural(compilations), say_duration(job->elapsed_us).text));
    return r;
}

static void add_pointer(struct words *words, const json_t *study, const char *run)
{
    const json_t *finding = json_array_get(json_object_get(study, "findings"), 0);
    const char *name = table_text(finding, "name");
    if (!finding || strcmp(table_text(study, "health"), "healthy") == 0) {
        words_add(words, ": see `xlact report --run %.100s`", run);
    } else if (strcmp(table_text(finding, "kind"), "recompilation") != 0) {
        words_add(words, ". %.300s: see `xlact report --run %.100s`", table_text(finding, "text"),
                  run);
    } else {
        bool typable = *name && !name[strspn(name, PLAIN_NAME)];
        words_add(words, ". %.100s compiled %s times: see `xlact why%s%.100s`", name,
                  say_count(table_number(finding, "most_recompiles") + 1).text, typable ? " " : "",
                  typable ? name : "");
    }
}

static int point_to_host(const struct job *job, struct error *error)
{
    error_format(error, "recorded%s: see `xlact report --run %.100s` on the host",
                 job->daemon_was_away ? ", but " DAEMON_WAS_AWAY : "", job->id.text);
    return job->daemon_was_away;
}

int run_summary(const struct job *job, struct error *error)
{
    static struct reading reading;
    reading_init_for_run(&reading, job->remote, job->id.text);
    reading.selection.query.since_us = job->started_ns / NS_PER_US;

    struct counts counts = {0};
    AUTO(json_decref) json_t *study = NULL;
    int r = count_events(&reading, &counts, error);
    if (r == 0)
        r = counts.events > STUDIED_EVENTS_MAX
                ? glance(&reading, job, counts.compilations, &study, error)
                : study_make_brief(&reading, &reading.selection, NULL, STUDY_FEW, &study, error);
    *job->remote = reading.remote;
    if (job->remote->records_only)
        return point_to_host(job, error);
    if (r < 0)
        return r;

    const json_t *run = json_object_get(study, "run");
    struct words words = WORDS_IN(error->text);
    if (!table_number(run, "processes") && !job->daemon_was_away) {
        words_add(&words, JOB_NOTHING_ATTACHED);
        return 0;
    }
    words_add(&words, "%s", table_text(study, "time_text"));
    if (counts.remarks > 0)
        words_add(&words, "; %s remark%s", say_count(counts.remarks).text, plural(counts.remarks));
    AUTO(json_decref) json_t *doubt = run_facts_doubt(run);
    if (doubt)
        words_add(&words, "; %s", json_string_value(doubt));
    if (job->daemon_was_away)
        words_add(&words, "; " DAEMON_WAS_AWAY);
    add_pointer(&words, study, job->id.text);
    return doubt || job->daemon_was_away;
}
