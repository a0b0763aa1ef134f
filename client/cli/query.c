/* `xlact query` and `xlact tail`, which is a query that follows. */
#include <errno.h>
#include <signal.h>
#include <strings.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/bookmark.h"
#include "client/cli/delivery.h"
#include "client/cli/selection.h"
#include "client/cli/terminal.h"
#include "client/cli/totals.h"

enum {
    FLAG_COUNT_BY = FLAG_AFTER_SELECTION,
    FLAG_CURSOR,
    FLAG_AFTER_CURSOR,
    FLAG_CURSOR_FILE,
    FLAG_SHOW_CURSOR,
    FLAG_NO_PAGER,
};

enum {
    TAIL_LINES = 10,
    LINES_UNSET = -1,
    OUTPUT_BUFFER_BYTES = 64 << 10,
};

#define BOOKMARK_PERIOD_NS NS_PER_S

static const struct flag reader_flags[] = {
    {"lines", 'n', "N|all", "Only the last N"},
    {"all", 'a', NULL, "Show clustering events that have no cluster too"},
    {"output", 'o', "FORMAT", "short, json or csv"},
    {"cursor", FLAG_CURSOR, "C", "From this cursor's event on"},
    {"after-cursor", FLAG_AFTER_CURSOR, "C", "After this cursor"},
    {"cursor-file", FLAG_CURSOR_FILE, "FILE", "After the cursor in FILE, and leave the next there"},
    {"show-cursor", FLAG_SHOW_CURSOR, NULL, "End with the cursor to go on from"},
    {"no-pager", FLAG_NO_PAGER, NULL, "Write straight to the terminal"},
    SOCKET_FLAG,
    DB_FLAG,
    {0},
};

static const struct flag query_flags[] = {
    {"count-by", FLAG_COUNT_BY, "FIELD", "Count and compile time for each value, largest first"},
    {"reverse", 'r', NULL, "Newest first"},
    {"follow", 'f', NULL, "Go on with new events, as `xlact tail` does"},
    {0},
};

#define SYNOPSIS "[OPTION]... [FIELD=VALUE | FIELD!=VALUE]..."
#define ABOUT_FIELDS                                                     \
    "A FIELD is any key of `-o json`. Several values for one field are " \
    "alternatives.\n\nExamples:\n"

static const struct usage query_usage = {
    "xlact query",
    SYNOPSIS,
    "Shows stored events, oldest first.",
    ABOUT_FIELDS "  xlact query --run last --kind compilation --count-by name\n"
                 "  xlact query -S yesterday warning=MEGAMORPHIC_FUNCTION -o json",
    {selection_flags, query_flags, reader_flags},
    .takes_arguments = true};

static const struct usage tail_usage = {
    "xlact tail",
    SYNOPSIS,
    "Shows the last 10 events, then each new one as it is stored.",
    ABOUT_FIELDS "  xlact tail --kind remark\n  xlact tail -n 0 --annotation train -o json",
    {selection_flags, reader_flags},
    .takes_arguments = true};

struct reading {
    struct consumer consumer;
    struct selection selection;
    struct remote remote;
    struct output output;
    const char *db_path, *cursor_path;
    Wire__Cursor after;
    Wire__Limit last;
    int64_t lines, bookmarked_ns;
    int count_by;
    bool all, reverse, show_cursor, no_pager, begun;
};

static int take_lines(const char *text, int64_t *lines, struct error *error)
{
    if (strcasecmp(text, "all") == 0)
        *lines = INT64_MAX;
    else if (parse_integer(text, lines) < 0 || *lines < 0)
        return fail(error, -EINVAL, "'%.40s' is neither a number of lines nor 'all'", text);
    return 0;
}

static int take_cursor(struct reading *reading, int flag, const char *value, struct error *error)
{
    if (reading->selection.query.after || reading->cursor_path)
        return fail(error, -EINVAL, "there is a cursor already");
    int r;
    if (flag == FLAG_CURSOR_FILE) {
        reading->cursor_path = value;
        r = bookmark_load(value, &reading->after, error);
    } else {
        r = bookmark_parse(value, &reading->after, error) ?: 1;
    }
    reading->after.id -= flag == FLAG_CURSOR && reading->after.id > 0;
    reading->selection.query.after = r > 0 ? &reading->after : NULL;
    return MIN(r, 0);
}

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct reading *reading = context;
    switch (flag) {
    case 'n':
        return take_lines(value, &reading->lines, error);
    case 'o':
        return output_parse_format(value, &reading->output.format, error);
    case FLAG_COUNT_BY:
        reading->count_by = field_find(value, error);
        return MIN(reading->count_by, 0);
    case FLAG_CURSOR:
    case FLAG_AFTER_CURSOR:
    case FLAG_CURSOR_FILE:
        return take_cursor(reading, flag, value, error);
    case 'a':
        reading->all = true;
        return 0;
    case 'r':
        reading->reverse = true;
        return 0;
    case 'f':
        reading->selection.query.follow = true;
        return 0;
    case FLAG_SHOW_CURSOR:
        reading->show_cursor = true;
        return 0;
    case FLAG_NO_PAGER:
        reading->no_pager = true;
        return 0;
    case FLAG_SOCKET:
        reading->remote.socket_path = value;
        return 0;
    case FLAG_DB:
        reading->db_path = value;
        return 0;
    default:
        return selection_take(&reading->selection, flag, (char *)value, error);
    }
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
            r = selection_add(selection, FIELD_KIND, WIRE__CONDITION__TEST__NOT_EQUAL,
                              field_choice(FIELD_KIND, kind), error);
    return r;
}

static int shape_query(struct reading *reading, struct error *error)
{
    struct selection *selection = &reading->selection;
    Wire__Query *query = &selection->query;
    bool counts = reading->count_by >= 0;
    if ((counts || reading->reverse) &&
        (query->follow || reading->show_cursor || reading->cursor_path))
        return fail(error, -EINVAL, "--%s can neither follow nor give a cursor",
                    counts ? "count-by" : "reverse");
    if (reading->db_path && reading->remote.socket_path)
        return fail(error, -EINVAL, "give either --db or --socket");

    int r = hide_kinds_on_request(selection, reading->count_by, error);
    if (r < 0)
        return r;
    if (reading->lines == LINES_UNSET)
        reading->lines =
            query->follow && !query->after && !query->since_us ? TAIL_LINES : INT64_MAX;
    if (counts) {
        query->count_by = (char *)fields[reading->count_by].name;
        return selection_check(selection, error);
    }
    reading->last.count = reading->lines;
    query->last = reading->lines < INT64_MAX ? &reading->last : NULL;
    query->reverse = reading->reverse;

    field_set about_clustering =
        FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_ID) | field_sets.measures[KIND_CLUSTERING];
    if (reading->output.format == FORMAT_SHORT && !reading->all &&
        !(selection->wanted & about_clustering))
        r = selection_add(selection, FIELD_CLUSTER_COUNT, WIRE__CONDITION__TEST__NOT_EQUAL, "0",
                          error);
    return r ?: selection_check(selection, error);
}

static int ask(struct reading *reading, struct consumer *consumer, struct error *error)
{
    const Wire__Query *query = &reading->selection.query;
    if (reading->db_path)
        return source_read_file(reading->db_path, query, consumer, error);
    return delivery_make(&reading->remote, error)
               ?: source_ask_daemon(&reading->remote, query, consumer, error);
}

static int print_totals(struct reading *reading, struct error *error)
{
    struct totals totals;
    totals_init(&totals, reading->count_by);
    int r = ask(reading, &totals.consumer, error) ?: totals_sort(&totals, reading->reverse, error);
    if (r == 0)
        totals_print(&totals, reading->lines, &reading->output);
    totals_deinit(&totals);
    return r;
}

/* Not before there is an answer, so that a query that fails prints nothing. */
static void begin(struct reading *reading)
{
    if (!reading->begun)
        output_begin(&reading->output);
    reading->begun = true;
}

static bool print_row(struct sink *sink, const struct row *row)
{
    struct reading *reading = (struct reading *)sink;
    begin(reading);
    output_event(&reading->output, row->event);
    return !ferror_unlocked(reading->output.out);
}

/* A cursor is kept only for what has been written out. */
static int flush(struct reading *reading, bool bookmark, struct error *error)
{
    if (fflush(reading->output.out) != 0 || ferror(reading->output.out) || !bookmark ||
        !reading->cursor_path || !reading->consumer.has_cursor)
        return 0;
    reading->bookmarked_ns = monotonic_ns();
    return bookmark_save(reading->cursor_path, &reading->consumer.cursor, error);
}

static void on_pause(struct consumer *consumer)
{
    struct reading *reading = (struct reading *)consumer;
    struct error error;
    if (flush(reading, monotonic_ns() - reading->bookmarked_ns > BOOKMARK_PERIOD_NS, &error) < 0)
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

static int print_events(struct reading *reading, struct error *error)
{
    struct consumer *consumer = &reading->consumer;
    bool follows = reading->selection.query.follow;
    *consumer = (struct consumer){{print_row, source_say_notice}, follows ? on_pause : NULL};
    if (follows && (reading->cursor_path || reading->show_cursor))
        catch_stops();

    int r = ask(reading, consumer, error);
    if (r == 0 && !reading->begun && reading->output.format == FORMAT_SHORT)
        say("no events match");
    if (r == 0)
        begin(reading);
    struct error save_error;
    if (flush(reading, true, &save_error) < 0 && (r == 0 || stopped_by))
        return fail(error, -EIO, "%s", save_error.text);
    if (reading->show_cursor && consumer->has_cursor)
        fprintf(reading->output.format == FORMAT_SHORT ? reading->output.out : stderr,
                "-- cursor: %s\n", bookmark_of(&consumer->cursor).text);
    return stopped_by ? 0 : r;
}

static int read_events(const struct usage *usage, int argc, char **argv)
{
    static struct reading reading;
    reading = (struct reading){
        .remote = REMOTE_INIT, .last = WIRE__LIMIT__INIT, .lines = LINES_UNSET, .count_by = -1};
    selection_init(&reading.selection);
    reading.selection.query.follow = usage == &tail_usage;
    flags_parse(usage, argc, argv, take_flag, &reading);
    struct error error;
    if (shape_query(&reading, &error) < 0)
        flags_refuse(usage, error.text);

    static char buffer[OUTPUT_BUFFER_BYTES];
    bool pages = !reading.selection.query.follow && !reading.no_pager;
    reading.output.colour = terminal_has_colour();
    reading.output.out = pages ? terminal_open_pager() : stdout;
    setvbuf(reading.output.out, buffer, _IOFBF, sizeof buffer);

    int r = reading.count_by >= 0 ? print_totals(&reading, &error) : print_events(&reading, &error);
    remote_deinit(&reading.remote);
    terminal_close_pager(reading.output.out);
    return exit_status(r, &error);
}

int command_query(int argc, char **argv)
{
    return read_events(&query_usage, argc, argv);
}

int command_tail(int argc, char **argv)
{
    return read_events(&tail_usage, argc, argv);
}
