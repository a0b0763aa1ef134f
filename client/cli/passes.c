/* `xlact passes`. */
#include <string.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/study/pass_times.h"
#include "client/cli/table_print.h"

enum {
    USUAL_LINES = 20,
};

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "Rows in each table (20)"},
    {"reverse", 'r', NULL, "Quickest first"},
    {0},
};

static const struct usage usage = {
    "xlact passes",
    FILTERS_SYNOPSIS,
    "Says where compile time went: by pipeline and by pass, and how much of it outside any pass.\n"
    "Total time includes nested pipelines; own time does not.",
    "Example:\n  xlact passes --run last",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column pipeline_columns[] = {
    {"own_us", "own", CELL_DURATION},   {"total_us", "total", CELL_DURATION},
    {"runs", "passes run", CELL_COUNT}, {"changed", "changed", CELL_COUNT},
    {"pipeline", "pipeline"},           {0},
};

static const struct column pass_columns[] = {
    {"row"},
    {"own_us", "own", CELL_DURATION},
    {"total_us", "total", CELL_DURATION},
    {"runs", "runs", CELL_COUNT},
    {"changed", "changed", CELL_COUNT},
    {"failed"},
    {"name", "pass"},
    {"pipeline", "pipeline"},
    {"compilations"},
    {"compile_time_us"},
    {"outside_us"},
    {0},
};

struct profile {
    json_t *passes, *processes;
    bool partial; /* the filters may let a compilation through without all of its passes */
};

static void take_event(void *context, const struct event_view *event)
{
    struct profile *profile = context;
    json_t *process = table_process(profile->processes, event);
    if (event_number(event, FIELD_KIND) == KIND_COMPILATION) {
        table_add(process, "compilations", 1);
        table_add(process, "compile_time_us", event_number(event, FIELD_COMPILE_TIME_US));
        return;
    }

    table_add(process, "passes", pass_times_add(profile->passes, event));
}

static void add_all(json_t *sum, const json_t *row, const char *const *keys)
{
    for (; *keys; keys++)
        table_add(sum, *keys, table_number(row, *keys));
}

/* A process that records no passes would have all of its time put down as outside them. */
static void sum_up(const struct profile *profile, json_t *pipelines, json_t *total)
{
    const char *key;
    json_t *row;
    json_object_foreach(profile->passes, key, row) {
        const char *pipeline = table_text(row, "pipeline");
        json_t *sum = table_row(pipelines, "row", "pipeline", "pipeline", pipeline, NULL);
        static const char *const keys[] = {"own_us", "runs", "changed", "failed", NULL};
        add_all(sum, row, keys);
        add_all(total, row, keys);

        /* What is inside a nested pipeline of the same name has been put down to this one. */
        bool namesake = strcmp(table_text(row, "name"), pipeline) == 0;
        table_add(sum, "total_us", table_number(row, namesake ? "own_us" : "total_us"));
    }
    json_object_foreach(profile->processes, key, row)
        if (table_number(row, "passes") > 0)
            add_all(total, row, (const char *[]){"compilations", "compile_time_us", NULL});

    int64_t own_us = table_number(total, "own_us");
    int64_t compile_time_us = table_number(total, "compile_time_us");
    if (!profile->partial && compile_time_us > 0 && compile_time_us >= own_us)
        table_add(total, "outside_us", compile_time_us - own_us);
}

static void print_total(FILE *out, const json_t *total)
{
    int64_t runs = table_number(total, "runs"), failed = table_number(total, "failed");
    fprintf(out, "%s pass%s took %s", say_count(runs).text, runs == 1 ? "" : "es",
            say_duration(table_number(total, "own_us")).text);
    if (failed > 0)
        fprintf(out, "; %s failed (`xlact query --kind pass error!=`)", say_count(failed).text);
    fputs(".\n", out);
    if (!json_object_get(total, "outside_us"))
        return;

    int64_t count = table_number(total, "compilations");
    int64_t all_us = table_number(total, "compile_time_us");
    int64_t outside_us = table_number(total, "outside_us");
    fprintf(out, "%s compilation%s took %s, of which %s (%s) was outside any pass.\n",
            say_count(count).text, plural(count), say_duration(all_us).text,
            say_duration(outside_us).text, say_share(outside_us, all_us).text);
}

static void print_profile(struct reading *reading, const struct profile *profile)
{
    AUTO(json_decref) json_t *by_pipeline = json_object();
    AUTO(json_decref) json_t *total = json_pack("{ss}", "row", "total");
    sum_up(profile, by_pipeline, total);
    AUTO(json_decref) json_t *pipelines = table_sorted(by_pipeline, "own_us");
    AUTO(json_decref) json_t *passes = table_sorted(profile->passes, "own_us");

    reading_open_output(reading);
    if (reading->output.format == FORMAT_SHORT) {
        table_print_runs(reading, profile->processes);
        print_total(reading->output.out, total);
        table_print(reading, pipeline_columns, pipelines, USUAL_LINES);
        table_print(reading, pass_columns, passes, USUAL_LINES);
        return;
    }
    table_print_header(reading, pass_columns);
    table_print_record(reading, pass_columns, total);
    table_print_records(reading, pass_columns, pipelines);
    table_print_records(reading, pass_columns, passes);
}

static bool is_partial(const struct selection *selection)
{
    return *selection->query.grep ||
           selection->tested & ~(field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_ANNOTATION));
}

int command_passes(int argc, char **argv)
{
    static struct reading reading;
    reading_parse(&reading, &usage, argc, argv, reading_take);

    AUTO(json_decref) json_t *passes = json_object();
    AUTO(json_decref) json_t *processes = json_object();
    struct profile profile = {passes, processes, is_partial(&reading.selection)};
    struct error error;
    int r = reading_fold(&reading, &reading.selection, 1u << KIND_PASS | 1u << KIND_COMPILATION,
                         take_event, &profile, &error);
    if (r == 0 && json_object_size(passes) == 0)
        say("no passes match; `xlact doctor` says whether they are being recorded");
    else if (r == 0)
        print_profile(&reading, &profile);
    return reading_end(&reading, r, &error);
}
