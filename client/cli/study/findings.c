#include "client/cli/study/findings.h"

#include <string.h>

#include "base/units.h"
#include "client/cli/study/advice.h"
#include "client/cli/study/functions.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/workers.h"

enum {
    NOTICEABLE_PERCENT = 5, /* of the wall time */
    EAGER_CHURN = 100,      /* recompilations of single ops, past any model's set-up */
    WARM_UP_RECOMPILES = 1,
    NAMED_STRAGGLERS = 3, /* hosts, which would else push the other findings out */
};

#define NOTICEABLE_US INT64_C(1000000)

/* Takes `text`. */
static json_t *add(json_t *findings, const char *kind, const json_t *about, int64_t cost_us,
                   json_t *text)
{
    json_t *finding =
        json_pack("{sssIso}", "kind", kind, "cost_us", (json_int_t)cost_us, "text", text);
    functions_point_at(finding, about);
    json_array_append_new(findings, finding);
    return finding;
}

static void add_line(json_t *finding, const char *list, const char *text)
{
    if (text && *text)
        json_array_append_new(table_list(finding, list), table_string(text));
}

/* Ranks compile side by side, so what each loses is a part of the sum. */
static void note_processes(json_t *finding, const json_t *function)
{
    json_object_set(finding, "processes", json_object_get(function, "processes"));
}

static void find_recompiling(json_t *findings, const json_t *function)
{
    json_t *finding = add(findings, "recompilation", function, table_number(function, "lost_us"),
                          json_incref(json_object_get(function, "text")));
    json_object_set(finding, "most_recompiles", json_object_get(function, "most_recompiles"));
    note_processes(finding, function);
    const json_t *causes = json_object_get(function, "causes");
    for (size_t i = 0; i < MIN(json_array_size(causes), 3); i++)
        add_line(finding, "evidence", table_text(json_array_get(causes, i), "text"));
    add_line(finding, "remedy", table_text(json_object_get(function, "padding"), "text"));
    add_line(finding, "remedy",
             json_string_value(json_array_get(json_object_get(function, "advice"), 0)));
}

static void find_cache_misses(json_t *findings, const json_t *function, const char *who)
{
    json_t *finding = NULL, *miss;
    size_t i;
    json_array_foreach(json_object_get(function, "cache_misses"), i, miss) {
        if (!table_flag(miss, "avoidable"))
            continue;
        if (!finding) {
            finding = add(findings, "cache_miss", function, 0,
                          table_format("%s missed the persistent cache", who));
            note_processes(finding, function);
            add_line(finding, "remedy",
                     advice_for(table_text(function, "framework"), "cache_miss", ""));
        }
        table_add(finding, "cost_us", table_number(miss, "compile_time_us"));
        add_line(finding, "evidence", table_text(miss, "text"));
    }
}

static void find_in_functions(json_t *findings, const json_t *study)
{
    struct tally eager = {0};
    int64_t eager_in_one = 0;
    const json_t *worst_op = NULL;
    size_t i;
    json_t *function;
    json_array_foreach(json_object_get(study, "functions"), i, function) {
        int64_t again = table_number(function, "recompilations");
        int64_t failed = table_number(function, "failed");
        AUTO(json_decref) json_t *who = functions_label(function);
        if (failed) {
            json_t *finding =
                add(findings, "failure", function, table_number(function, "failed_us"),
                    table_format("%s failed to compile %s time%s", json_string_value(who),
                                 say_count(failed).text, plural(failed)));
            AUTO(json_decref) json_t *error = table_format("%.400s", table_text(function, "error"));
            add_line(finding, "evidence", json_string_value(error));
        }
        if (table_flag(function, "eager")) {
            tally_add(&eager, (struct tally){again, table_number(function, "lost_us")});
            eager_in_one += table_number(function, "most_recompiles");
            worst_op = worst_op ?: function;
            continue;
        }
        if (again)
            find_recompiling(findings, function);
        find_cache_misses(findings, function, json_string_value(who));
    }
    if (eager_in_one >= EAGER_CHURN)
        add_line(add(findings, "eager", worst_op, eager.compile_time_us,
                     table_format("eager code compiled single ops again %s times, most of all %s",
                                  say_count(eager.count).text, table_text(worst_op, "text"))),
                 "remedy", advice_for("", "eager", ""));
}

static json_t *describe_unfinished(const json_t *start, int64_t others, bool has_workers)
{
    AUTO(json_decref) json_t *who = functions_label(start);
    AUTO(json_decref) json_t *where = workers_label(start);
    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    words_add(&words,
              table_flag(start, "in_progress")
                  ? "%s is compiling now, and has been for %s"
                  : "%s never finished compiling: its process ended after %s",
              json_string_value(who), say_duration(table_number(start, "elapsed_us")).text);
    if (has_workers)
        words_add(&words, " (%s)", json_string_value(where));
    if (others)
        words_add(&words, "; the same in %s more", say_count(others).text);
    return table_string(buffer);
}

/* A job that is killed leaves the same start in every rank. The longest speaks for them. */
static void find_unfinished(json_t *findings, const json_t *study)
{
    const json_t *run = json_object_get(study, "run");
    bool has_workers = json_object_get(study, "spread") || table_number(run, "hosts") > 1;
    AUTO(json_decref) json_t *groups = json_object();
    AUTO(json_decref)
    json_t *starts = table_sorted(json_object_get(study, "unfinished"), "elapsed_us");
    size_t i;
    json_t *start, *group;
    json_array_foreach(starts, i, start) {
        group = table_row(groups, "name", table_text(start, "name"), "site",
                          table_text(start, "site"), "kind",
                          table_flag(start, "in_progress") ? "in_progress" : "unfinished", NULL);
        json_array_append(table_list(group, "starts"), start);
    }
    const char *key;
    json_object_foreach(groups, key, group) {
        const json_t *alike = json_object_get(group, "starts"), *longest = json_array_get(alike, 0);
        const char *kind = table_text(group, "kind");
        json_t *text =
            describe_unfinished(longest, (int64_t)json_array_size(alike) - 1, has_workers);
        add_line(add(findings, kind, longest, table_number(longest, "elapsed_us"), text), "remedy",
                 advice_for("", kind, ""));
    }
}

/* A slow host slows all of its ranks, and the worst speaks for them. */
static void find_stragglers(json_t *findings, const json_t *study)
{
    AUTO(json_decref) json_t *hosts = json_object();
    size_t i;
    json_t *straggler, *host;
    json_array_foreach(json_object_get(study, "stragglers"), i, straggler) {
        host = table_row(hosts, "host", table_text(straggler, "host"), NULL);
        json_array_append(table_list(host, "stragglers"), straggler);
    }
    const char *key;
    json_object_foreach(hosts, key, host) {
        const json_t *alike = json_object_get(host, "stragglers"),
                     *worst = json_array_get(alike, 0);
        if (json_array_size(findings) == NAMED_STRAGGLERS)
            break;
        json_t *finding =
            add(findings, "straggler", json_array_get(json_object_get(worst, "unshared"), 0),
                table_number(worst, "stall_us"), json_incref(json_object_get(worst, "text")));
        json_object_set(finding, "host", json_object_get(worst, "host"));
        json_object_set(finding, "rank", json_object_get(worst, "rank"));
        json_array_extend(table_list(finding, "evidence"), json_object_get(worst, "evidence"));
        int64_t more = (int64_t)json_array_size(alike) - 1;
        if (more > 0)
            json_array_append_new(table_list(finding, "evidence"),
                                  table_format("Its host has %s more straggler%s.",
                                               say_count(more).text, plural(more)));
        add_line(finding, "remedy", advice_for("", "straggler", table_text(worst, "reason")));
    }
}

/* But for tracing, what a remark costs is spent running, where xlact does not look. */
static void find_in_remarks(json_t *findings, const json_t *study)
{
    size_t i;
    json_t *remark;
    json_array_foreach(json_object_get(study, "remarks"), i, remark) {
        if (!*table_text(remark, "advice"))
            continue;
        json_t *finding = add(findings, "remark", remark, table_number(remark, "trace_time_us"),
                              json_incref(json_object_get(remark, "text")));
        AUTO(json_decref)
        json_t *text = table_format("%.300s", table_text(remark, "debug_information"));
        add_line(finding, "evidence", json_string_value(text));
        add_line(finding, "remedy", table_text(remark, "advice"));
    }
}

static bool is_noticeable(int64_t time_us, const json_t *run)
{
    return (double)time_us * 100 >= (double)table_number(run, "wall_us") * NOTICEABLE_PERCENT;
}

/* A second compilation, as for a last batch, is no trouble until it is dear. */
static bool is_trouble(const json_t *finding, const json_t *study)
{
    const char *kind = table_text(finding, "kind");
    if (strcmp(kind, "recompilation") == 0 &&
        table_number(finding, "most_recompiles") > WARM_UP_RECOMPILES)
        return true;
    int64_t sharers = json_object_get(study, "spread") ? table_number(finding, "processes") : 1;
    if (strcmp(kind, "recompilation") == 0 || strcmp(kind, "cache_miss") == 0)
        return table_number(finding, "cost_us") / MAX(sharers, 1) >= NOTICEABLE_US;
    return true;
}

static void describe_time(struct words *words, const json_t *run)
{
    int64_t count = table_number(run, "compilations"), wall_us = table_number(run, "wall_us");
    int64_t sum_us = table_number(run, "compile_time_us");
    int64_t compiling_us = table_number(run, "compiling_us");
    words_add(words, "%s compilation%s", say_count(count).text, plural(count));
    if (count == 0 || wall_us == 0) {
        words_add(words, " in a run of %s", say_duration(wall_us).text);
        return;
    }
    words_add(words, " took ");
    if (sum_us - compiling_us > sum_us / 50)
        words_add(words, "%s in all and, as some overlap, ", say_duration(sum_us).text);
    words_add(words, "%s of %s (%s)", say_duration(compiling_us).text, say_duration(wall_us).text,
              say_share(compiling_us, wall_us).text);
}

/*
 * What fixing the findings would take off the wall time. Processes that compile side by side lose
 * the same seconds, and a recompilation is mostly a miss in the cache as well.
 */
static int64_t avoidable_us(const json_t *study)
{
    double again_us = 0, missed_us = 0, other_us = 0, apart_us = 0, stall_us = 0;
    size_t i;
    json_t *finding;
    json_array_foreach(json_object_get(study, "findings"), i, finding) {
        const char *kind = table_text(finding, "kind");
        double cost_us = is_trouble(finding, study) ? (double)table_number(finding, "cost_us") : 0;
        if (strcmp(kind, "remark") == 0 || strcmp(kind, "in_progress") == 0)
            apart_us = MAX(apart_us, cost_us);
        else if (strcmp(kind, "straggler") == 0)
            stall_us = MAX(stall_us, cost_us);
        else if (strcmp(kind, "recompilation") == 0)
            again_us += cost_us;
        else if (strcmp(kind, "cache_miss") == 0)
            missed_us += cost_us;
        else
            other_us += cost_us;
    }
    const json_t *run = json_object_get(study, "run");
    double all_us = (double)MAX(table_number(run, "compile_time_us"), 1);
    double share = MIN((MAX(again_us, missed_us) + other_us) / all_us, 1);
    return (int64_t)MIN(MAX(share * (double)table_number(run, "compiling_us"), stall_us) + apart_us,
                        1e18);
}

static const char *judge(const json_t *study)
{
    bool troubled = false;
    size_t i;
    json_t *finding;
    json_array_foreach(json_object_get(study, "findings"), i, finding) {
        const char *kind = table_text(finding, "kind");
        if (strcmp(kind, "failure") == 0 || strcmp(kind, "unfinished") == 0)
            return "problem";
        troubled |= is_trouble(finding, study);
    }
    int64_t lost_us = avoidable_us(study);
    if (lost_us > 0 && is_noticeable(lost_us, json_object_get(study, "run")))
        return "problem";
    return troubled ? "minor" : *table_text(study, "doubt") ? "unknown" : "healthy";
}

/* Of one step, the question is what compiled in it, and not whether that was needless. */
static void describe_part(struct words *words, const json_t *study)
{
    AUTO(json_decref)
    json_t *by_time = table_sorted(json_object_get(study, "functions"), "compile_time_us");
    if (json_array_size(by_time) == 0) {
        words_add(words, "Nothing compiled there");
        return;
    }
    AUTO(json_decref) json_t *label = functions_label(json_array_get(by_time, 0));
    words_add(words, "Time there went to compiling %s%s: %s", json_string_value(label),
              json_array_size(by_time) > 1 ? " most of all" : "", table_text(study, "time_text"));
}

static void describe_whole(struct words *words, const json_t *study)
{
    static const char *const leads[][2] = {
        {"problem", "Compilation is a problem"},
        {"minor", "Little time is lost to needless compiling, but there is something to fix"},
        {"healthy", "Compilation is healthy"},
        {"unknown", "No trouble shows in what was recorded"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(leads); i++)
        if (strcmp(leads[i][0], table_text(study, "health")) == 0)
            words_add(words, "%s: %s", leads[i][1], table_text(study, "time_text"));

    const json_t *run = json_object_get(study, "run");
    int64_t compiling_us = table_number(run, "compiling_us");
    if (json_array_size(json_object_get(study, "findings")) == 0 &&
        !json_object_get(study, "shared_cache") && !table_number(run, "cache_hits") &&
        compiling_us >= NOTICEABLE_US && is_noticeable(compiling_us, run))
        words_add(words, ", all of it warm-up, which a persistent cache can shorten");
}

static json_t *word_verdict(const json_t *study, bool of_a_part)
{
    const char *doubt = table_text(study, "doubt");
    if (!table_number(json_object_get(study, "run"), "processes"))
        return table_format("There is no record to judge, as %s.", doubt);

    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    (of_a_part ? describe_part : describe_whole)(&words, study);
    words_add(&words, ".");
    if (*doubt)
        words_add(&words, " The true figures may be higher: %s.", doubt);
    return table_string(buffer);
}

void findings_add(json_t *study, bool of_a_part)
{
    AUTO(json_decref) json_t *findings = json_array();
    find_in_functions(findings, study);
    find_unfinished(findings, study);
    find_in_remarks(findings, study);
    AUTO(json_decref) json_t *sorted = table_sorted(findings, "cost_us");

    /* Every other worker pays a straggler's cost, so it leads. */
    json_t *all = json_array();
    find_stragglers(all, study);
    json_array_extend(all, sorted);
    json_object_set_new(study, "findings", all);

    char time[256];
    struct words words = WORDS_IN(time);
    describe_time(&words, json_object_get(study, "run"));
    json_object_set_new(study, "time_text", json_string(time));
    json_object_set_new(study, "health", json_string(judge(study)));
    json_object_set_new(study, "verdict", word_verdict(study, of_a_part));
}
