/* `xlact report`. */
#include <string.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/page/page.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/study.h"
#include "client/cli/table_print.h"

enum {
    FLAG_HTML = FLAG_AFTER_READING,
};

enum {
    USUAL_FINDINGS = 5,
    USUAL_LINES = 10,
    USUAL_BRANCHES = 5,
    USUAL_WORKERS = 5,
    USUAL_JSON_WORKERS = 1000,
};

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "Findings, and rows in each table"},
    {"all", 'a', NULL, "The tables too, for a healthy run"},
    {"html", FLAG_HTML, "FILE", "Write one page that needs no other file; - is stdout"},
    {0},
};

static const struct usage usage = {"xlact report",
                                   FILTERS_SYNOPSIS,
                                   "Says whether compilation is a problem, and what to fix first. "
                                   "It reads the last run, unless the\n"
                                   "filters name a run, a process or a time.",
                                   "Examples:\n  xlact report\n  xlact report -g 'step 812'\n"
                                   "  xlact report --html report.html",
                                   {selection_flags, flags, reading_flags},
                                   .takes_arguments = true};

static const struct column finding_columns[] = {{"kind"}, {"cost_us"},  {"name"},   {"site"},
                                                {"text"}, {"evidence"}, {"remedy"}, {0}};

static const struct column function_columns[] = {
    {"compile_time_us", "time", CELL_DURATION},
    {"compilations", "compiled", CELL_COUNT},
    {"recompilations", "again", CELL_COUNT},
    {"name", "function"},
    {"site", "site"},
    {0},
};

static const struct column scope_columns[] = {
    {"compile_time_us", "time", CELL_DURATION},
    {"compilations", "compiled", CELL_COUNT},
    {"label", "annotation"},
    {"longest", "longest compilation"},
    {0},
};

static const struct column remark_columns[] = {
    {"count", "count", CELL_COUNT}, {"warning", "remark"}, {"name", "name"}, {"site", "site"}, {0}};

static const struct column pass_columns[] = {
    {"own_us", "time", CELL_DURATION},
    {"runs", "runs", CELL_COUNT},
    {"name", "pass"},
    {"pipeline", "pipeline"},
    {0},
};

static const struct column host_columns[] = {
    {"longest_us", "slowest rank", CELL_DURATION},
    {"compile_time_us", "time", CELL_DURATION},
    {"compilations", "compiled", CELL_COUNT},
    {"recompilations", "again", CELL_COUNT},
    {"cache_hits", "cached", CELL_COUNT},
    {"host", "host"},
    {0},
};

static const struct column rank_columns[] = {
    {"compile_time_us", "time", CELL_DURATION},
    {"compilations", "compiled", CELL_COUNT},
    {"recompilations", "again", CELL_COUNT},
    {"cache_hits", "cached", CELL_COUNT},
    {"rank", "rank", CELL_COUNT},
    {"host", "host"},
    {0},
};

static void print_lines(const struct reading *reading, const char *indent, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        table_say(reading, indent, json_string_value(json_array_get(lines, i)));
}

static void print_findings(const struct reading *reading, const json_t *findings)
{
    size_t count = MIN(json_array_size(findings), reading_lines(reading, USUAL_FINDINGS));
    for (size_t i = 0; i < count; i++) {
        const json_t *finding = json_array_get(findings, i);
        int64_t cost_us = table_number(finding, "cost_us");
        fprintf(reading->output.out, "\n%zu. ", i + 1);
        if (cost_us > 0)
            fprintf(reading->output.out, "[%s] ", say_duration(cost_us).text);
        table_say_heading(reading, table_text(finding, "text"));
        print_lines(reading, "   ", json_object_get(finding, "evidence"));
        print_lines(reading, "   ", json_object_get(finding, "remedy"));
    }
    table_print_more(reading, json_array_size(findings) - count);
}

/* The ops of eager code are one row, which would else push the user's functions out. */
static void print_functions(const struct reading *reading, const json_t *study)
{
    AUTO(json_decref) json_t *rows = json_array();
    AUTO(json_decref) json_t *eager = json_pack("{ss}", "name", "(single ops of eager code)");
    size_t i;
    json_t *function;
    json_array_foreach(json_object_get(study, "functions"), i, function) {
        if (!table_flag(function, "eager"))
            json_array_append(rows, function);
        for (size_t c = 0; table_flag(function, "eager") && function_columns[c].type; c++)
            table_add(eager, function_columns[c].key,
                      table_number(function, function_columns[c].key));
    }
    if (table_number(eager, "compilations"))
        json_array_append(rows, eager);
    AUTO(json_decref) json_t *sorted = table_sorted(rows, "compile_time_us");
    size_t more = table_trim(reading, sorted, USUAL_LINES) +
                  (size_t)table_number(json_object_get(study, "unlisted"), "functions");
    table_print(reading, function_columns, sorted, USUAL_LINES);
    table_print_more(reading, json_array_size(sorted) > 0 ? more : 0);
}

static void list_scopes(const struct reading *reading, const json_t *node, int depth, json_t *rows)
{
    size_t i, listed = 0;
    json_t *child;
    json_array_foreach(json_object_get(node, "children"), i, child) {
        if (!json_object_get(child, "scope") || listed++ >= reading_lines(reading, USUAL_BRANCHES))
            continue;
        json_t *row = json_copy(child);
        json_object_set_new(row, "label",
                            table_format("%*s%s", 2 * depth, "", table_text(child, "scope")));
        json_object_set_new(row, "longest",
                            table_format("%s, under %s",
                                         say_duration(table_number(child, "longest_us")).text,
                                         table_text(child, "longest_under")));
        json_array_append_new(rows, row);
        list_scopes(reading, child, depth + 1, rows);
    }
}

static void print_counts(FILE *out, const json_t *study)
{
    const json_t *run = json_object_get(study, "run"), *sum = json_object_get(study, "clustering");
    int64_t hits = table_number(run, "cache_hits"), misses = table_number(run, "cache_misses");
    if (hits || misses)
        fprintf(out, "The persistent cache had %s hit%s and %s miss%s.\n", say_count(hits).text,
                plural(hits), say_count(misses).text, misses == 1 ? "" : "es");

    int64_t clusters = table_number(sum, "clusters"), nodes = table_number(sum, "clustered_nodes");
    int64_t all_nodes = saturating_add(nodes, table_number(sum, "unclustered_nodes"));
    if (clusters)
        fprintf(out, "Auto-clustering put %s of %s nodes in %s cluster%s: see `xlact clusters`.\n",
                say_count(nodes).text, say_count(all_nodes).text, say_count(clusters).text,
                plural(clusters));
    else if (table_number(sum, "graphs"))
        fputs("Auto-clustering made no cluster: `xlact clusters` says why.\n", out);
}

/* Where each host has one rank, the two tables would be the same. */
static void print_workers(const struct reading *reading, const json_t *study)
{
    const json_t *spread = json_object_get(study, "spread");
    const json_t *cache = json_object_get(study, "shared_cache");
    if (!spread)
        return;
    table_say(reading, "\n", table_text(spread, "text"));
    int64_t hosts = table_number(spread, "hosts"), ranks = table_number(spread, "ranks");
    if (hosts > 1 && hosts != ranks)
        table_print(reading, host_columns + (ranks == 0), json_object_get(study, "hosts"),
                    USUAL_WORKERS);
    table_print(reading, rank_columns, json_object_get(study, "ranks"), USUAL_WORKERS);
    if (cache) {
        table_say(reading, "\n", table_text(cache, "text"));
        table_say(reading, "", table_text(cache, "remedy"));
    }
}

static void print_report(const struct reading *reading, const json_t *study)
{
    AUTO(json_decref) json_t *title = run_facts_title(json_object_get(study, "run"));
    table_say_heading(reading, table_text(study, "verdict"));
    table_say(reading, "", json_string_value(title));
    print_counts(reading->output.out, study);
    print_findings(reading, json_object_get(study, "findings"));
    print_workers(reading, study);
    if (strcmp(table_text(study, "health"), "healthy") == 0 && !reading->all &&
        !selection_is_narrower_than_processes(&reading->selection))
        return;

    print_functions(reading, study);
    AUTO(json_decref) json_t *scopes = json_array();
    list_scopes(reading, json_object_get(study, "annotations"), 0, scopes);
    table_print(reading, scope_columns, scopes, 3 * USUAL_LINES);
    table_print(reading, remark_columns, json_object_get(study, "remarks"), USUAL_LINES);
    table_print(reading, pass_columns, json_object_get(study, "passes"), USUAL_BRANCHES);
}

/* The study's `spread` says how many there are. */
static void trim_workers(const struct reading *reading, json_t *study)
{
    static const char *const lists[] = {"hosts", "ranks", "stragglers"};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        json_t *rows = json_object_get(study, lists[i]);
        while (json_array_size(rows) > reading_lines(reading, USUAL_JSON_WORKERS))
            json_array_remove(rows, json_array_size(rows) - 1);
    }
}

static void print_study(struct reading *reading, json_t *study)
{
    reading_open_output(reading);
    if (reading->output.format == FORMAT_SHORT) {
        print_report(reading, study);
    } else if (reading->output.format == FORMAT_JSON) {
        trim_workers(reading, study);
        table_print_record(reading, NULL, study);
    } else {
        table_print_header(reading, finding_columns);
        table_print_records(reading, finding_columns, json_object_get(study, "findings"));
    }
}

struct report {
    struct reading reading;
    const char *page_path;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct report *report = context;
    if (flag != FLAG_HTML)
        return reading_take(context, flag, value, error);
    report->page_path = value;
    return *value ? 0 : fail(error, -EINVAL, "the value is empty");
}

int command_report(int argc, char **argv)
{
    static struct report report;
    struct reading *reading = &report.reading;
    reading_parse(reading, &usage, argc, argv, take_flag);
    reading_default_to_last_run(reading);
    if (report.page_path && reading->output.format != FORMAT_SHORT)
        flags_refuse(&usage, "give either --html or --output");

    struct error error;
    if (report.page_path)
        return reading_end(reading, page_write(reading, report.page_path, &error), &error);
    static json_t *study; /* left to the exit, which frees it sooner */
    size_t plain_max =
        reading->output.format == FORMAT_JSON ? SIZE_MAX : reading_lines(reading, USUAL_LINES);
    int r = study_make(reading, &reading->selection, NULL, plain_max, &study, &error);
    if (r == 0)
        print_study(reading, study);
    return reading_end(reading, r, &error);
}
