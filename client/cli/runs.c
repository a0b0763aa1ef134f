/* `xlact runs`. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/study/ordering.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/table_print.h"

enum {
    USUAL_LINES = 20,
};

/* A process starts to record within its first broadcast, whose time has been taken by then. */
#define EARLY_EVENT_US INT64_C(10000000)

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "How many runs (20)"},
    {"reverse", 'r', NULL, "Oldest first"},
    {0},
};

static const struct usage usage = {
    "xlact runs",
    FILTERS_SYNOPSIS,
    "Lists runs, the newest first, with the share of each one's time that went to compiling.",
    "Example:\n  xlact runs --since yesterday",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column record_columns[] = {
    {"run"},
    {"run_name"},
    {"program"},
    {"framework"},
    {"framework_version"},
    {"host"},
    {"uid"},
    {"started"},
    {"wall_us"},
    {"state"},
    {"exit_status"},
    {"processes"},
    {"compilations"},
    {"compile_time_us"},
    {"compiling_us"},
    {"dropped"},
    {"evicted"},
    {"hosts"},
    {0},
};

static const struct column columns[] = {
    {"run", "run"},
    {"run_name", "name"},
    {"program", "program"},
    {"hosts", "hosts", CELL_COUNT},
    {"local_start", "started"},
    {"wall_us", "length", CELL_DURATION},
    {"end", "exit"},
    {"compilations", "compilations", CELL_COUNT},
    {"compiling_us", "compiling", CELL_DURATION},
    {"share", "share", CELL_FIGURE},
    {0},
};

static void mark_run(void *facts, const struct event_view *event)
{
    json_object_set(run_facts_find(facts, event), "matches", json_true());
}

/* The runs that have an event that the filters let through. */
static int keep_matching(struct reading *reading, struct run_facts *facts, json_t *rows,
                         struct error *error)
{
    int r = reading_fold(reading, &reading->selection, 0, mark_run, facts, error);
    for (size_t i = json_array_size(rows); i-- > 0;)
        if (json_object_del(json_array_get(rows, i), "matches") < 0)
            json_array_remove(rows, i);
    return r;
}

static void take_compilation(void *facts, const struct event_view *event)
{
    run_facts_add_compilation(facts, event);
}

/* Only of the runs that are shown, which is what keeps a long history quick. */
static int count_compilations(struct reading *reading, struct run_facts *facts, const json_t *rows,
                              struct error *error)
{
    const json_t *oldest = json_array_get(rows, json_array_size(rows) - 1);
    struct selection selection;
    selection_copy(&selection, &reading->selection);
    selection.query.since_us =
        MAX(selection.query.since_us, table_number(oldest, "started_us") - EARLY_EVENT_US);
    return oldest ? reading_fold(reading, &selection, 1u << KIND_COMPILATION, take_compilation,
                                 facts, error)
                  : 0;
}

static void add_cells(json_t *run)
{
    json_object_set_new(run, "local_start", json_string(run_facts_say_start(run).text));

    char buffer[64];
    struct words end = WORDS_IN(buffer);
    if (strcmp(table_text(run, "state"), "running") == 0)
        words_add(&end, "running");
    else if (json_object_get(run, "exit_status"))
        words_add(&end, "%" PRId64, table_number(run, "exit_status"));
    else
        words_add(&end, "-");
    AUTO(json_decref) json_t *doubt = run_facts_doubt(run);
    words_add(&end, "%s", doubt ? ", incomplete" : "");
    json_object_set_new(run, "end", json_string(buffer));

    int64_t wall_us = table_number(run, "wall_us");
    if (wall_us > 0)
        json_object_set_new(
            run, "share", json_string(say_share(table_number(run, "compiling_us"), wall_us).text));
}

static void print_runs(struct reading *reading, const json_t *rows, size_t more)
{
    reading_open_output(reading);
    if (reading->output.format != FORMAT_SHORT) {
        table_print_header(reading, record_columns);
        table_print_records(reading, record_columns, rows);
        return;
    }
    bool has_hosts = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        add_cells(json_array_get(rows, i));
        has_hosts |= table_number(json_array_get(rows, i), "hosts") > 1;
    }
    struct column shown[ARRAY_LENGTH(columns)];
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
        shown[i] = columns[i];
        if (!has_hosts && columns[i].key && strcmp(columns[i].key, "hosts") == 0)
            shown[i].heading = NULL;
    }
    table_print_alone(reading, shown, rows, USUAL_LINES);
    table_print_more(reading, more);
}

int command_runs(int argc, char **argv)
{
    static struct reading reading;
    reading_parse(&reading, &usage, argc, argv, reading_take);
    reading.selection.unread = ALL_FIELDS & ~RUN_FACTS_FIELDS;

    struct run_facts facts = {0};
    struct error error;
    size_t total, wanted = reading_lines(
                      &reading, reading.output.format == FORMAT_SHORT ? USUAL_LINES : INT64_MAX);
    int r = reading_narrow(&reading, &reading.selection,
                           reading.reverse ? RUNS_OLDEST : RUNS_NEWEST, wanted, &total, &error)
                ?: ordering_fold_processes(&reading, &reading.selection, run_facts_add_process,
                                           &facts, &error);
    AUTO(json_decref) json_t *rows = run_facts_list(&facts);
    if (r == 0 && selection_is_narrower_than_processes(&reading.selection))
        r = keep_matching(&reading, &facts, rows, &error);
    size_t more = table_trim(&reading, rows, USUAL_LINES);
    more = MAX(total, more + json_array_size(rows)) - json_array_size(rows);
    r = r ?: count_compilations(&reading, &facts, rows, &error);
    run_facts_finish(&facts, &reading.selection.query);

    if (r == 0 && json_array_size(rows) + more == 0)
        say("no runs match; `xlact run -- COMMAND` records one");
    else if (r == 0)
        print_runs(&reading, rows, more);
    return reading_end(&reading, r, &error);
}
