/* `xlact query` and `xlact tail`, which is a query that follows. */
#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "client/cli/commands.h"
#include "client/cli/fleet/fleet.h"
#include "client/cli/reading.h"
#include "client/cli/source/bookmark.h"
#include "client/cli/totals.h"

enum {
    FLAG_COUNT_BY = FLAG_AFTER_READING,
    FLAG_CURSOR_FILE,
    FLAG_SHOW_CURSOR,
};

enum {
    TAIL_LINES = 10,
};

#define BOOKMARK_PERIOD_NS NS_PER_S

static const struct flag event_flags[] = {
    {"kind", FLAG_KIND, "KIND[,..]",
     "compilation, remark, clustering, loss; pass, registry, jit_level, hook"},
    {"lines", 'n', "N|all", "Only the last N; after a cursor, the first N"},
    {"all", 'a', NULL, "Show clustering events that have no cluster too"},
    {"cursor-file", FLAG_CURSOR_FILE, "FILE", "After the cursor in FILE, and leave the next there"},
    {"show-cursor", FLAG_SHOW_CURSOR, NULL, "End with the cursor to go on from"},
    {0},
};

static const struct flag query_flags[] = {
    {"count-by", FLAG_COUNT_BY, "FIELD", "Count and compile time for each value, largest first"},
    {"reverse", 'r', NULL, "Newest first"},
    {"follow", 'f', NULL, "Go on with new events, as `xlact tail` does"},
    {0},
};

#define ABOUT_FIELDS                                                     \
    "A FIELD is any key of `-o json`. Several values for one field are " \
    "alternatives.\n\nExamples:\n"

static const struct usage query_usage = {
    "xlact query",
    FILTERS_SYNOPSIS,
    "Shows stored events, oldest first.",
    ABOUT_FIELDS "  xlact query --run last --kind compilation --count-by name\n"
                 "  xlact query -S yesterday warning=MEGAMORPHIC_FUNCTION -o json",
    {selection_flags, query_flags, event_flags, reading_flags},
    .takes_arguments = true};

static const struct usage tail_usage = {
    "xlact tail",
    FILTERS_SYNOPSIS,
    "Shows the last 10 events, then each new one as it is stored.",
    ABOUT_FIELDS "  xlact tail --kind remark\n  xlact tail -n 0 --annotation train -o json",
    {selection_flags, event_flags, reading_flags},
    .takes_arguments = true};

struct query {
    struct reading reading;
    struct consumer consumer;
    const char *cursor_path;
    Wire__Limit last;
    int64_t bookmarked_ns;
    int count_by;
    bool show_cursor, begun;
};

static struct query *query_of(void *consumer)
{
    return (struct query *)((char *)consumer - offsetof(struct query, consumer));
}

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct query *query = context;
    switch (flag) {
    case FLAG_COUNT_BY:
        query->count_by = field_find(value, error);
        return MIN(query->count_by, 0);
    case FLAG_CURSOR_FILE:
        query->cursor_path = value;
        return 0;
    case 'f':
        query->reading.selection.query.follow = true;
        return 0;
    case FLAG_SHOW_CURSOR:
        query->show_cursor = true;
        return 0;
    default:
        return reading_take(context, flag, value, error);
    }
}

static int load_cursor(struct reading *reading, const char *path, struct error *error)
{
    if (reading->selection.query.after)
        return fail(error, -EINVAL, "--cursor-file: there is a cursor already");
    int r = bookmark_load(path, &reading->after, error);
    reading->selection.query.after = r > 0 ? &reading->after : NULL;
    return MIN(r, 0);
}

/* Asking for a kind shows it, and so does asking about a field that only such kinds have. */
static int hide_kinds_on_request(struct selection *selection, int count_by, struct error *error)
{
    const field_set revealing = FIELD_BIT(FIELD_PIPELINE) | FIELD_BIT(FIELD_MODULE) |
                                field_sets.measures[KIND_PASS] |
                                field_sets.measures[KIND_JIT_LEVEL];
    field_set asked = selection->wanted | (count_by >= 0 ? FIELD_BIT(count_by) & revealing : 0);
    if (asked & (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_ID) | revealing))
        return 0;
    int r = 0;
    for (enum event_kind kind = 0; r == 0 && kind < KIND_COUNT; kind++)
        if (kind_is_on_request(kind))
            r = selection_add_kind(selection, WIRE__CONDITION__TEST__NOT_EQUAL, kind, error);
    return r;
}

static int hide_empty_clusterings(struct reading *reading, struct error *error)
{
    field_set about_clustering =
        FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_ID) | field_sets.measures[KIND_CLUSTERING];
    if (reading->output.format != FORMAT_SHORT || reading->all ||
        (reading->selection.wanted & about_clustering))
        return 0;
    return selection_add(&reading->selection, FIELD_CLUSTER_COUNT, WIRE__CONDITION__TEST__NOT_EQUAL,
                         "0", error);
}

static int shape(struct query *query, struct error *error)
{
    struct reading *reading = &query->reading;
    Wire__Query *request = &reading->selection.query;
    bool counts = query->count_by >= 0;
    if ((counts || reading->reverse) &&
        (request->follow || query->show_cursor || query->cursor_path))
        return fail(error, -EINVAL, "--%s can neither follow nor give a cursor",
                    counts ? "count-by" : "reverse");
    if (reading->fleet &&
        (request->follow || request->after || query->show_cursor || query->cursor_path))
        return fail(error, -EINVAL, FLEET_HAS_NO_ORDER);
    reading->all_hosts &= !query->show_cursor && !query->cursor_path;
    int r = query->cursor_path ? load_cursor(reading, query->cursor_path, error) : 0;
    r = r ?: hide_kinds_on_request(&reading->selection, query->count_by, error);

    if (reading->lines == LINES_UNSET)
        reading->lines =
            request->follow && !request->after && !request->since_us ? TAIL_LINES : INT64_MAX;
    if (counts) {
        request->count_by = (char *)fields[query->count_by].name;
        return r;
    }
    query->last.count = reading->lines;
    request->last = reading->lines < INT64_MAX ? &query->last : NULL;
    request->reverse = reading->reverse;
    return r ?: hide_empty_clusterings(reading, error);
}

static int print_totals(struct query *query, struct error *error)
{
    struct totals totals;
    totals_init(&totals, query->count_by);
    int r = reading_ask(&query->reading, &query->reading.selection.query, &totals.consumer, error)
                ?: totals_sort(&totals, query->reading.reverse, error);
    if (r == 0)
        totals_print(&totals, query->reading.lines, &query->reading.output);
    totals_deinit(&totals);
    return r;
}

/* Not before there is an answer, so that a query that fails prints nothing. */
static void begin(struct query *query)
{
    if (!query->begun)
        output_begin(&query->reading.output);
    query->begun = true;
}

static bool print_row(struct sink *sink, const struct row *row)
{
    struct query *query = query_of(sink);
    begin(query);
    output_event(&query->reading.output, row->event);
    return !ferror_unlocked(query->reading.output.out);
}

/* A cursor is kept only for what has been written out. */
static int flush(struct query *query, bool bookmark, struct error *error)
{
    if (fflush(query->reading.output.out) != 0 || ferror(query->reading.output.out) || !bookmark ||
        !query->cursor_path || !query->consumer.has_cursor)
        return 0;
    query->bookmarked_ns = monotonic_ns();
    return bookmark_save(query->cursor_path, &query->consumer.cursor, error);
}

static void on_pause(struct consumer *consumer)
{
    struct query *query = query_of(consumer);
    struct error error;
    if (flush(query, monotonic_ns() - query->bookmarked_ns > BOOKMARK_PERIOD_NS, &error) < 0)
        say(error.text);
}

static volatile sig_atomic_t stopped_by;

/* It only ends the wait for more, so that the cursor is that of the last event written. */
static void on_stop(int number)
{
    stopped_by = number;
}

static void catch_stops(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t stops;
    sigemptyset(&stops);
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        if (signal(numbers[i], on_stop) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
        sigaddset(&stops, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &stops, NULL);
}

static int print_events(struct query *query, struct error *error)
{
    struct consumer *consumer = &query->consumer;
    bool follows = query->reading.selection.query.follow;
    *consumer = (struct consumer){{print_row, source_say_notice}, follows ? on_pause : NULL};
    if (follows && (query->cursor_path || query->show_cursor))
        catch_stops();

    int r = reading_ask(&query->reading, &query->reading.selection.query, consumer, error);
    if (r == 0 && !query->begun && query->reading.output.format == FORMAT_SHORT)
        say("no events match");
    if (r == 0)
        begin(query);
    struct error save_error;
    if (flush(query, true, &save_error) < 0 && (r == 0 || stopped_by))
        return fail(error, -EIO, "%s", save_error.text);
    if (query->show_cursor && consumer->has_cursor)
        fprintf(query->reading.output.format == FORMAT_SHORT ? query->reading.output.out : stderr,
                "-- cursor: %s\n", bookmark_of(&consumer->cursor).text);
    return stopped_by ? 0 : r;
}

static int read_events(const struct usage *usage, int argc, char **argv)
{
    static struct query query = {.last = WIRE__LIMIT__INIT, .count_by = -1};
    struct reading *reading = &query.reading;
    reading_parse(reading, usage, argc, argv, take_flag);
    reading->selection.query.follow |= usage == &tail_usage;
    reading->wants_time_order = true;
    struct error error;
    if (shape(&query, &error) < 0)
        flags_refuse(usage, error.text);

    reading_open_output(reading);
    int r = query.count_by >= 0 ? print_totals(&query, &error) : print_events(&query, &error);
    return reading_end(reading, r, &error);
}

int command_query(int argc, char **argv)
{
    return read_events(&query_usage, argc, argv);
}

int command_tail(int argc, char **argv)
{
    return read_events(&tail_usage, argc, argv);
}
