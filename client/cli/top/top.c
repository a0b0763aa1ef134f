/* `xlact top`. */
#include "base/clock.h"
#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/table_print.h"
#include "client/cli/top/screen.h"
#include "client/cli/top/snapshot.h"

enum {
    FLAG_INTERVAL = FLAG_AFTER_READING,
    FLAG_WINDOW,
    FLAG_LINGER,
    FLAG_ONCE,
};

enum {
    LIVE_PATIENCE_MS = 2000, /* keys go unread while it waits for the daemon */
};

#define LONGEST_US (365 * 86400 * US_PER_S)

static const struct flag flags[] = {
    {"interval", FLAG_INTERVAL, "DURATION", "Between looks (1s)"},
    {"window", FLAG_WINDOW, "DURATION", "What counts as lately (1min)"},
    {"linger", FLAG_LINGER, "DURATION", "How long a job that has ended stays (30s)"},
    {"lines", 'n', "N|all", "At most so many rows in each table"},
    {"once", FLAG_ONCE, NULL, "Print once, as it does to a pipe"},
    {0},
};

static const struct usage usage = {
    "xlact top",
    FILTERS_SYNOPSIS,
    "Shows the running jobs: whether each is compiling, what, and for how long. Filters on events\n"
    "narrow the counts, storms and remarks, but never hide what is compiling now.",
    "Keys: q quits, space looks again now, and Ctrl-L redraws.\n\n"
    "Examples:\n  xlact top\n  xlact top --run nightly -o json",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column record_columns[] = {
    {"run"},
    {"run_name"},
    {"program"},
    {"framework"},
    {"host"},
    {"uid"},
    {"state"},
    {"exit_status"},
    {"processes"},
    {"wall_us"},
    {"compilations"},
    {"compile_time_us"},
    {"compiling_us"},
    {"recent_wall_us"},
    {"recent_compilations"},
    {"recent_compiling_us"},
    {"since_compilation_us"},
    {"dropped"},
    {"text"},
    {0},
};

struct top {
    struct reading reading;
    struct watch watch;
    int64_t interval_us, window_us, linger_us;
    bool once;
};

static int take_duration(const char *text, int64_t least_us, int64_t *duration_us,
                         struct error *error)
{
    int r = flag_duration(text, duration_us, error);
    if (r == 0 && (*duration_us < least_us || *duration_us > LONGEST_US))
        return fail(error, -EINVAL, "'%.40s' is not between %s and a year", text,
                    say_duration(least_us).text);
    return r;
}

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct top *top = context;
    switch (flag) {
    case FLAG_INTERVAL:
        return take_duration(value, US_PER_S / 100, &top->interval_us, error);
    case FLAG_WINDOW:
        return take_duration(value, US_PER_S, &top->window_us, error);
    case FLAG_LINGER:
        return take_duration(value, 1, &top->linger_us, error);
    case FLAG_ONCE:
        top->once = true;
        return 0;
    default:
        return reading_take(context, flag, value, error);
    }
}

static void print_once(struct top *top)
{
    struct reading *reading = &top->reading;
    if (*top->watch.notice.text)
        say(top->watch.notice.text);
    reading_open_output(reading);
    if (reading->output.format != FORMAT_SHORT) {
        AUTO(json_decref) json_t *jobs = snapshot_make(&top->watch);
        table_print_header(reading, record_columns);
        table_print_records(reading, record_columns, jobs);
        return;
    }
    AUTO(json_decref) json_t *sheet = sheet_make(&top->watch, (struct sheet_room){0}, NULL);
    size_t i;
    json_t *line;
    json_array_foreach(sheet, i, line) {
        if (table_number(line, "tone") == TONE_HEADING)
            table_say_heading(reading, table_text(line, "text"));
        else
            table_say(reading, "", table_text(line, "text"));
    }
}

static void show_live(struct top *top)
{
    struct remote *remote = &top->reading.remote;
    remote->patience_ms = LIVE_PATIENCE_MS;
    struct error problem;
    int r = 0;
    int64_t due_ns = monotonic_ns() + top->interval_us * NS_PER_US;
    for (enum screen_event event = SCREEN_CHANGED; event != SCREEN_QUIT;) {
        if (event == SCREEN_DUE) {
            r = watch_look(&top->watch, &problem);
            remote->delivered &= r == 0; /* jobs that end with the daemon away leave a spool */
            due_ns = monotonic_ns() + top->interval_us * NS_PER_US;
        }
        AUTO(json_decref)
        json_t *sheet = sheet_make(&top->watch, screen_room(), r < 0 ? problem.text : NULL);
        screen_draw(sheet);
        event = screen_wait(due_ns);
    }
    screen_close();
}

int command_top(int argc, char **argv)
{
    static struct top top;
    top.interval_us = US_PER_S;
    top.window_us = 60 * US_PER_S;
    top.linger_us = 30 * US_PER_S;
    struct reading *reading = &top.reading;
    reading_parse(reading, &usage, argc, argv, take_flag);
    struct error error;
    if (watch_init(&top.watch, reading, top.window_us, top.linger_us, &error) < 0)
        flags_refuse(&usage, error.text);

    int r = watch_look(&top.watch, &error);
    if (r == 0 && !top.once && reading->output.format == FORMAT_SHORT && screen_open())
        show_live(&top);
    else if (r == 0)
        print_once(&top);
    watch_deinit(&top.watch);
    return reading_end(reading, r, &error);
}
