/* `xlact why`. */
#include <string.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/study/functions.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/study.h"
#include "client/cli/table_print.h"

enum {
    USUAL_LINES = 10,
    SHOWN_CAUSES = 6,
    SHOWN_ADVICE = 2,
    KINDS = 1u << KIND_COMPILATION | 1u << KIND_REMARK,
};

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "How many functions (10)"},
    {"reverse", 'r', NULL, "Cheapest first"},
    {"all", 'a', NULL, "Those that compiled once too, and the ops of eager code"},
    {0},
};

static const struct usage usage = {
    "xlact why",
    "[NAME] " FILTERS_SYNOPSIS,
    "Says why functions compiled again, or missed the persistent cache, and what to do about it.\n"
    "The one that lost most time comes first. It reads the last run, or the last that compiled "
    "NAME.",
    "Examples:\n  xlact why\n  xlact why attend --run baseline",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column columns[] = {
    {"name"},      {"definition"}, {"site"},         {"annotation"},
    {"framework"}, {"eager"},      {"compilations"}, {"recompilations"},
    {"failed"},    {"cache_hits"}, {"lost_us"},      {"compile_time_us"},
    {"causes"},    {"padding"},    {"cache_misses"}, {"advice"},
    {0},
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    bool is_name = flag == FLAG_ARGUMENT && *value && !strchr(value, '=');
    return reading_take(context, is_name ? FLAG_NAME : flag, value, error);
}

static void note_run(void *run, const struct event_view *event)
{
    table_copy(run, event, RUN_FIELDS);
}

/* The last run that has what the filters ask for. The selection then borrows from `run`. */
static int choose_run(struct reading *reading, json_t *run, struct error *error)
{
    struct selection newest;
    selection_copy(&newest, &reading->selection);
    Wire__Limit one = WIRE__LIMIT__INIT;
    one.count = 1;
    newest.query.last = &one;
    newest.query.reverse = true;
    int r = newest.wanted && !selection_is_bounded(&newest)
                ? reading_fold(reading, &newest, KINDS, note_run, run, error)
                : 0;
    if (json_object_size(run) > 0)
        run_facts_pin(&reading->selection, run);
    reading_default_to_last_run(reading);
    return r;
}

/* A function that is traced again and again, and never compiled, is known by its storm alone. */
static void add_retraced(json_t *rows, const json_t *remarks)
{
    size_t i;
    json_t *remark;
    json_array_foreach(remarks, i, remark) {
        if (!json_object_get(remark, "trace_time_us"))
            continue;
        AUTO(json_decref) json_t *label = functions_label(remark);
        json_t *row =
            json_pack("{sssssosbsIs[{ss}]s[s*]}", "name", table_text(remark, "name"), "site",
                      table_text(remark, "site"), "text",
                      table_format("%s keeps being traced", json_string_value(label)), "retraced",
                      true, "lost_us", (json_int_t)table_number(remark, "trace_time_us"), "causes",
                      "text", table_text(remark, "debug_information"), "advice",
                      json_string_value(json_object_get(remark, "advice")));
        json_array_append_new(rows, row);
    }
}

static bool has_avoidable_miss(const json_t *function)
{
    size_t i;
    json_t *miss;
    json_array_foreach(json_object_get(function, "cache_misses"), i, miss)
        if (table_flag(miss, "avoidable"))
            return true;
    return false;
}

static bool is_troubled(const json_t *function)
{
    return table_number(function, "recompilations") || table_number(function, "failed") ||
           table_flag(function, "retraced") || has_avoidable_miss(function);
}

static void print_texts(const struct reading *reading, const json_t *list, size_t limit)
{
    for (size_t i = 0; i < MIN(json_array_size(list), limit); i++)
        table_say(reading, "  ", table_text(json_array_get(list, i), "text"));
    if (json_array_size(list) > limit)
        fprintf(reading->output.out, "  and %zu more: see -o json\n",
                json_array_size(list) - limit);
}

static void print_function(const struct reading *reading, const json_t *function)
{
    table_say_heading(reading, table_text(function, "text"));
    print_texts(reading, json_object_get(function, "causes"), SHOWN_CAUSES);
    print_texts(reading, json_object_get(function, "cache_misses"), SHOWN_CAUSES);
    if (table_number(function, "failed")) {
        AUTO(json_decref)
        json_t *words =
            table_format("%s x failed: %.400s", say_count(table_number(function, "failed")).text,
                         table_text(function, "error"));
        table_say(reading, "  ", json_string_value(words));
    }
    if (json_object_get(function, "padding"))
        table_say(reading, "  ", table_text(json_object_get(function, "padding"), "text"));
    const json_t *advice = json_object_get(function, "advice");
    for (size_t i = 0; i < MIN(json_array_size(advice), SHOWN_ADVICE); i++)
        table_say(reading, "  ", json_string_value(json_array_get(advice, i)));
}

/* What is not listed. */
struct rest {
    int64_t functions, cache_hits;
    struct tally once, eager;
};

static bool lists_all(const struct reading *reading)
{
    return reading->all || reading->selection.wanted & FIELD_BIT(FIELD_NAME);
}

static json_t *choose(const struct reading *reading, json_t *functions, struct rest *rest)
{
    json_t *chosen = json_array(), *function;
    size_t i;
    json_array_foreach(functions, i, function) {
        bool eager = table_flag(function, "eager");
        if (lists_all(reading) || (!eager && is_troubled(function))) {
            json_array_append(chosen, function);
            continue;
        }
        rest->functions += !eager;
        rest->cache_hits += table_number(function, "cache_hits");
        tally_add(eager ? &rest->eager : &rest->once,
                  (struct tally){table_number(function, "compilations"),
                                 table_number(function, "compile_time_us")});
    }
    return chosen;
}

static void print_rest(FILE *out, const struct rest *rest, bool alone)
{
    if (alone)
        fputs(rest->eager.count ? "None of your functions recompiled.\n" : "Nothing recompiled.\n",
              out);
    else if (rest->functions || rest->eager.count)
        putc('\n', out);
    if (rest->functions)
        fprintf(out, "%s %sfunction%s compiled just once%s, in %s.\n",
                say_count(rest->functions).text, alone ? "" : "other ", plural(rest->functions),
                rest->once.count > rest->functions ? " in each process" : "",
                say_duration(rest->once.compile_time_us).text);
    if (rest->eager.count)
        fprintf(out, "Eager code compiled single ops %s time%s, in %s: see --all.\n",
                say_count(rest->eager.count).text, plural(rest->eager.count),
                say_duration(rest->eager.compile_time_us).text);
    if (rest->cache_hits)
        fprintf(out, "Of these, %s hit the persistent cache.\n", say_count(rest->cache_hits).text);
}

static void print_answer(struct reading *reading, json_t *functions, const json_t *unlisted)
{
    int64_t count_unlisted = table_number(unlisted, "functions");
    struct rest rest = {count_unlisted,
                        table_number(unlisted, "cache_hits"),
                        {count_unlisted, table_number(unlisted, "compile_time_us")}};
    AUTO(json_decref) json_t *chosen = choose(reading, functions, &rest);
    reading_open_output(reading);
    if (reading->output.format != FORMAT_SHORT) {
        table_print_header(reading, columns);
        table_print_records(reading, columns, chosen);
        return;
    }
    size_t more = table_trim(reading, chosen, USUAL_LINES), count = json_array_size(chosen);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "\n" : "", reading->output.out);
        print_function(reading, json_array_get(chosen, reading->reverse ? count - 1 - i : i));
    }
    table_print_more(reading, more);
    print_rest(reading->output.out, &rest, count + more == 0);
}

static int answer(struct reading *reading, const json_t *study, struct error *error)
{
    json_t *functions = json_object_get(study, "functions");
    add_retraced(functions, json_object_get(study, "remarks"));
    AUTO(json_decref) json_t *rows = table_sorted(functions, "lost_us");
    AUTO(json_decref)
    json_t *caveat = table_format("this may not be all: %s", table_text(study, "doubt"));
    if (*table_text(study, "doubt"))
        say(json_string_value(caveat));

    if (json_array_size(rows) > 0)
        print_answer(reading, rows, json_object_get(study, "unlisted"));
    else if (reading->selection.wanted & FIELD_BIT(FIELD_NAME))
        return fail(error, -ESRCH, "no compilation has that name; `xlact why --all` lists them");
    else
        say("no compilations match; `xlact doctor` says whether they are being recorded");
    return 0;
}

int command_why(int argc, char **argv)
{
    static struct reading reading;
    reading_parse(&reading, &usage, argc, argv, take_flag);

    AUTO(json_decref) json_t *run = json_object();
    static json_t *study; /* left to the exit, which frees it sooner */
    struct error error;
    int r = choose_run(&reading, run, &error)
                ?: study_make_brief(&reading, &reading.selection, NULL, lists_all(&reading) ? SIZE_MAX : STUDY_FEW, &study, &error)
                ?: answer(&reading, study, &error);
    return reading_end(&reading, r, &error);
}
