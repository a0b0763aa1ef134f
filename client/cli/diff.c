/* `xlact diff`. */
#include <string.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/study/comparison.h"
#include "client/cli/study/rival.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/table_print.h"

enum {
    USUAL_LINES = 30,
};

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "How many changes (30)"},
    {0},
};

static const struct usage usage = {
    "xlact diff",
    "[A [B]] " FILTERS_SYNOPSIS,
    "Says what changed from run A to run B. Each is a run's id or "
    "name, or a file that `xlact export`\n"
    "or `xlact run --save` wrote. B is the last run unless given, "
    "and A the one of the same program\n"
    "before B: the last before it, or the first since --since.",
    "Examples:\n  xlact diff --since yesterday\n  xlact diff baseline last",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column columns[] = {{"what"},   {"change"}, {"name"}, {"site"},
                                        {"before"}, {"after"},  {"text"}, {0}};

struct diff {
    struct reading reading;
    const char *runs[2];
    size_t n_runs;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct diff *diff = context;
    if (flag != FLAG_RUN && (flag != FLAG_ARGUMENT || !*value || strchr(value, '=')))
        return reading_take(context, flag, value, error);
    if (diff->n_runs == ARRAY_LENGTH(diff->runs))
        return fail(error, -EINVAL, "it compares two runs, and '%.80s' is a third", value);
    diff->runs[diff->n_runs++] = value;
    return 0;
}

static json_t *compare_totals(const json_t *before, const json_t *after, size_t n_changes)
{
    json_t *old = json_object_get(before, "run"), *new = json_object_get(after, "run");
    json_t *text =
        table_format("%s: %s -> %s compilations, and %s -> %s of compiling, in a run of %s -> %s.",
                     n_changes ? "Changed" : "Nothing changed",
                     say_count(table_number(old, "compilations")).text,
                     say_count(table_number(new, "compilations")).text,
                     say_duration(table_number(old, "compiling_us")).text,
                     say_duration(table_number(new, "compiling_us")).text,
                     say_duration(table_number(old, "wall_us")).text,
                     say_duration(table_number(new, "wall_us")).text);
    return json_pack("{sssssOsOso}", "what", "total", "change", n_changes ? "changed" : "none",
                     "before", old, "after", new, "text", text);
}

static void print_side(const struct reading *reading, const char *lead, const json_t *study)
{
    AUTO(json_decref) json_t *title = run_facts_title(json_object_get(study, "run"));
    table_say(reading, lead, json_string_value(title));
    if (*table_text(study, "doubt"))
        table_say(reading, "   Its figures may be too low: ", table_text(study, "doubt"));
}

static void print_changes(struct reading *reading, const json_t *before, const json_t *after)
{
    AUTO(json_decref) json_t *changes = comparison_make(before, after);
    AUTO(json_decref) json_t *total = compare_totals(before, after, json_array_size(changes));
    reading_open_output(reading);
    if (reading->output.format != FORMAT_SHORT) {
        table_print_header(reading, columns);
        table_print_record(reading, columns, total);
        table_print_records(reading, columns, changes);
        return;
    }
    table_say_heading(reading, table_text(total, "text"));
    size_t more = table_trim(reading, changes, USUAL_LINES), i;
    json_t *change;
    json_array_foreach(changes, i, change) {
        table_say(reading, "  ", table_text(change, "text"));
        if (*table_text(change, "evidence"))
            table_say(reading, "    now ", table_text(change, "evidence"));
    }
    table_print_more(reading, more);
    print_side(reading, "\nA: ", before);
    print_side(reading, "B: ", after);
}

int command_diff(int argc, char **argv)
{
    static struct diff diff;
    struct reading *reading = &diff.reading;
    reading_parse(reading, &usage, argc, argv, take_flag);

    /* With no run named, the times choose A. */
    struct selection whole;
    selection_for_other_run(&whole, &reading->selection);
    const struct selection *filters = diff.runs[0] ? &reading->selection : &whole;

    static json_t *before, *after; /* left to the exit, which frees them sooner */
    struct error error;
    int r = rival_study(reading, filters, diff.runs[1] ?: "last", &after, &error);
    if (r == 0)
        r = diff.runs[0] ? rival_study(reading, filters, diff.runs[0], &before, &error)
                         : rival_study_previous(reading, after, &before, &error);
    if (r == 0)
        print_changes(reading, before, after);
    return reading_end(reading, r, &error);
}
