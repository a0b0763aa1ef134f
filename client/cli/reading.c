#include "client/cli/reading.h"

#include <errno.h>
#include <strings.h>

#include "base/units.h"
#include "client/cli/common/terminal.h"
#include "client/cli/fleet/fleet.h"
#include "client/cli/source/bookmark.h"
#include "client/cli/source/braid.h"
#include "client/cli/source/delivery.h"
#include "client/cli/source/merger.h"

enum {
    OUTPUT_BUFFER_BYTES = 64 << 10,
};

const struct flag reading_flags[] = {
    {"output", 'o', "FORMAT", "short, json or csv"},
    {"cursor", FLAG_CURSOR, "C", "From this cursor's event on"},
    {"after-cursor", FLAG_AFTER_CURSOR, "C", "After this cursor"},
    {"no-pager", FLAG_NO_PAGER, NULL, "Write straight to the terminal"},
    SOCKET_FLAG,
    DB_FLAG,
    {"fleet", FLAG_FLEET, "URL", "Read the ClickHouse that `xlact forward` sends to"},
    {0},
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
    if (reading->selection.query.after)
        return fail(error, -EINVAL, "there is a cursor already");
    int r = bookmark_parse(value, &reading->after, error);
    reading->after.id -= flag == FLAG_CURSOR && reading->after.id > 0;
    reading->selection.query.after = &reading->after;
    return r;
}

static int take_db(struct reading *reading, const char *path, struct error *error)
{
    if (!reading->db_path)
        reading->db_path = path;
    if (reading->db_path == path || reading_reads_file(reading, path))
        return 0;
    int r = reading->merger ? 0 : merger_add(&reading->merger, reading->db_path, error);
    return r ?: merger_add(&reading->merger, path, error);
}

bool reading_reads_file(const struct reading *reading, const char *path)
{
    return reading->merger ? merger_has_file(reading->merger, path)
                           : reading->db_path && path_is_same_file(reading->db_path, path);
}

int reading_take(void *context, int flag, const char *value, struct error *error)
{
    struct reading *reading = context;
    switch (flag) {
    case 'n':
        return take_lines(value, &reading->lines, error);
    case 'o':
        return output_parse_format(value, &reading->output.format, error);
    case FLAG_CURSOR:
    case FLAG_AFTER_CURSOR:
        return take_cursor(reading, flag, value, error);
    case 'a':
        reading->all = true;
        return 0;
    case 'r':
        reading->reverse = true;
        return 0;
    case FLAG_NO_PAGER:
        reading->no_pager = true;
        return 0;
    case FLAG_SOCKET:
        reading->remote.socket_path = value;
        return 0;
    case FLAG_DB:
        return take_db(reading, value, error);
    case FLAG_FLEET:
        return reading->fleet ? fail(error, -EINVAL, "there is a fleet already")
                              : fleet_new(value, &reading->fleet, error);
    default:
        return selection_take(&reading->selection, flag, (char *)value, error);
    }
}

int reading_parse(struct reading *reading, const struct usage *usage, int argc, char **argv,
                  flag_taker *take)
{
    *reading = (struct reading){
        .remote = REMOTE_INIT, .output.out = stdout, .lines = LINES_UNSET, .all_hosts = true};
    selection_init(&reading->selection);
    int rest = flags_parse(usage, argc, argv, take, reading);

    struct error error;
    if (selection_check(&reading->selection, &error) < 0)
        flags_refuse(usage, error.text);
    if (!!reading->db_path + !!reading->remote.socket_path + !!reading->fleet > 1)
        flags_refuse(usage, "give either --db or --socket or --fleet");
    reading->all_hosts &= !reading->selection.query.after;
    return rest;
}

void reading_init_for_run(struct reading *reading, const struct remote *remote, const char *id)
{
    *reading = (struct reading){.remote = *remote, .lines = LINES_UNSET};
    selection_init(&reading->selection);
    reading->selection.query.run = (char *)id;
}

void reading_default_to_last_run(struct reading *reading)
{
    if (!selection_is_bounded(&reading->selection))
        reading->selection.query.run = "last";
}

void reading_open_output(struct reading *reading)
{
    static char buffer[OUTPUT_BUFFER_BYTES];
    bool pages = !reading->selection.query.follow && !reading->no_pager;
    reading->output.colour = terminal_has_colour();
    reading->output.out = pages ? terminal_open_pager() : stdout;
    setvbuf(reading->output.out, buffer, _IOFBF, sizeof buffer);
}

int reading_settle(struct reading *reading, struct error *error)
{
    if (reading->db_path || reading->fleet)
        return 0;
    reading->is_settled = true;
    return delivery_make(&reading->remote, error) ?: remote_sync(&reading->remote, error);
}

/* The hosts that share the user's home count too, unless some other daemon was named. */
static int ask_daemon(struct reading *reading, const Wire__Query *query, struct consumer *consumer,
                      struct error *error)
{
    struct remote *remote = &reading->remote;
    int r = delivery_make(remote, error);
    if (r == 0 && reading->all_hosts && !reading->braid &&
        (remote->endpoint.personal || !remote->endpoint.named))
        r = braid_find(&reading->braid, error);
    reading->all_hosts = reading->braid;
    if (r < 0)
        return r;
    if (!reading->braid)
        return source_ask_daemon(remote, query, consumer, error);
    r = braid_ask(reading->braid, remote, query, consumer, error);
    if (r == 0 && reading->is_settled && braid_has_left_out(reading->braid))
        return fail(error, -EIO, "the answer may lack events; mend that store, or move it away");
    return r;
}

static int ask_source(void *context, const Wire__Query *query, struct consumer *consumer,
                      struct error *error)
{
    struct reading *reading = context;
    if (reading->fleet)
        return fleet_ask(reading->fleet, query, reading->wants_time_order, consumer, error);
    if (reading->merger)
        return merger_ask(reading->merger, query, consumer, error);
    if (reading->db_path)
        return source_read_file(reading->db_path, query, consumer, error);
    return ask_daemon(reading, query, consumer, error);
}

int reading_ask(struct reading *reading, const Wire__Query *query, struct consumer *consumer,
                struct error *error)
{
    return halves_ask(&reading->halves, query, consumer, ask_source, reading, error);
}

int reading_narrow(struct reading *reading, struct selection *selection, enum run_order order,
                   size_t count, size_t *total, struct error *error)
{
    if (total)
        *total = 0;
    size_t before = selection->query.n_conditions;
    if (!reading->fleet || before + KIND_COUNT + count > FILTER_MAX_CONDITIONS)
        return 0;
    int r = fleet_narrow(reading->fleet, selection, order, count, total, error);
    if (r < 0 || selection->query.n_conditions == before)
        return r;

    /* The list may end between two halves. */
    const char *last = selection->conditions[selection->query.n_conditions - 1].value;
    return halves_seek(&reading->halves, last, ask_source, reading, error);
}

struct fold {
    struct consumer consumer;
    event_taker *take;
    void *context;
    struct halves *halves;
};

static bool fold_row(struct sink *sink, const struct row *row)
{
    const struct fold *fold = (struct fold *)sink;
    struct event_view copy;
    fold->take(fold->context, halves_rename(fold->halves, row->event, &copy));
    return true;
}

static bool fold_process(struct sink *sink, const struct row *row)
{
    halves_note(((struct fold *)sink)->halves, row->event);
    return fold_row(sink, row);
}

int reading_fold_processes(struct reading *reading, const struct selection *selection,
                           event_taker *take, void *context, struct error *error)
{
    Wire__Query query = selection->query;
    query.processes = true;
    query.after = NULL;
    struct fold fold = {{{fold_process, source_say_notice}}, take, context, &reading->halves};
    int r = reading_ask(reading, &query, &fold.consumer, error);
    halves_join(&reading->halves);
    return r;
}

int reading_fold(struct reading *reading, const struct selection *selection, unsigned kinds,
                 event_taker *take, void *context, struct error *error)
{
    if (selection->wanted & FIELD_BIT(FIELD_KIND))
        return fail(error, -EINVAL, "this command chooses its kinds itself; leave out kind=");
    struct selection narrowed;
    selection_copy(&narrowed, selection);
    int r = 0;
    for (enum event_kind kind = 0; r == 0 && kind < KIND_COUNT; kind++)
        if (kinds & 1u << kind)
            r = selection_add_kind(&narrowed, WIRE__CONDITION__TEST__EQUAL, kind, error);
    struct fold fold = {{{fold_row, source_say_notice}, .unread = selection->unread},
                        take,
                        context,
                        &reading->halves};
    return r ?: reading_ask(reading, &narrowed.query, &fold.consumer, error);
}

int reading_end(struct reading *reading, int r, const struct error *error)
{
    remote_deinit(&reading->remote);
    halves_deinit(&reading->halves);
    braid_free(TAKE(reading->braid));
    merger_free(TAKE(reading->merger));
    fleet_free(TAKE(reading->fleet));
    terminal_close_pager(reading->output.out);
    return exit_status(r, error);
}
