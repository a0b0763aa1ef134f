/*
 * A query's connection. A listener is a query that follows: it reads the store after each commit,
 * at its own pace, so it can neither slow a producer nor miss what is still stored.
 */
#include <errno.h>

#include "base/clock.h"
#include "daemon/roles.h"
#include "daemon/server.h"
#include "storage/scan.h"

enum {
    OUTBOX_BYTES = 48 << 10, /* a turn ends once it has made this much */
    CACHING_READERS = 16,    /* a user who has more gets no memory kept for them between turns */
    QUERY_MAX_BYTES = 16 << 10,
};

#define CURSOR_PERIOD_NS (250 * NS_PER_MS)

struct reader {
    struct sink sink;
    struct connection *connection;
    struct scan *scan;
    bool follows, told_of_problem;
    uint64_t seen_changes;
    int64_t cursor_sent_ns;
};

bool reader_follows(const struct connection *connection)
{
    return ((const struct reader *)connection->state)->follows;
}

static bool send_row(struct sink *sink, const struct row *row)
{
    struct connection *connection = ((struct reader *)sink)->connection;
    uint8_t *frame = connection_reserve(connection, row_bound(row));
    if (frame)
        connection_put(connection, frame, row_put(frame, row));
    return frame && connection_unsent_bytes(connection) < OUTBOX_BYTES;
}

static void send_notice(struct sink *sink, const char *message)
{
    Wire__Notice notice = WIRE__NOTICE__INIT;
    notice.message = (char *)message;
    connection_reply(((struct reader *)sink)->connection, WIRE__REPLY__BODY_NOTICE, &notice.base);
}

static void send_cursor(struct reader *reader)
{
    Wire__Cursor cursor = WIRE__CURSOR__INIT;
    Wire__Progress progress = WIRE__PROGRESS__INIT;
    progress.cursor = scan_cursor(reader->scan, &cursor) ? &cursor : NULL;
    connection_reply(reader->connection, WIRE__REPLY__BODY_PROGRESS, &progress.base);
    reader->cursor_sent_ns = monotonic_ns();
}

static void tell_of_problem(struct reader *reader, const struct keeper *keeper)
{
    if (keeper_is_well(keeper) != reader->told_of_problem)
        return;
    reader->told_of_problem = !reader->told_of_problem;
    struct error words;
    if (reader->told_of_problem)
        error_format(&words, "new events are not being stored: %s", keeper->problem.text);
    else
        error_format(&words, "events are being stored again");
    send_notice(&reader->sink, words.text);
}

static bool has_hung_up(const struct connection *connection)
{
    return connection->deaf || (send(connection->fd, "", 0, MSG_NOSIGNAL) < 0 && errno == EPIPE);
}

static void take_turn(struct connection *connection, int64_t deadline_ns)
{
    struct reader *reader = connection->state;
    const struct keeper *keeper = &connection->server->keeper;
    connection_flush(connection);
    if (has_hung_up(connection)) {
        connection_finish(connection);
        return;
    }
    if (connection_unsent_bytes(connection) > 0 || !connection_may_hold(connection, OUTBOX_BYTES))
        return;

    struct error error;
    tell_of_problem(reader, keeper);
    int r = scan_step(reader->scan, &reader->sink, deadline_ns, &error);
    if (r < 0) {
        refuse_for(connection, r, &error);
        return;
    }
    if (connection->user->held[QUOTA_REQUESTS] > CACHING_READERS)
        scan_forget(reader->scan);
    if (r == SCAN_DONE || monotonic_ns() - reader->cursor_sent_ns > CURSOR_PERIOD_NS)
        send_cursor(reader);
    connection_flush(connection);

    reader->seen_changes = keeper->changes;
    if (r == SCAN_DONE)
        connection_finish(connection);
    else if (r == SCAN_MORE)
        connection_queue(connection);
    else
        connection_await_commit(connection);
}

static void settle(struct connection *connection)
{
    const struct reader *reader = connection->state;
    if (reader->seen_changes == connection->server->keeper.changes)
        connection_await_commit(connection);
    else
        connection_queue(connection);
}

static void pulse(struct connection *connection)
{
    if (!reader_follows(connection))
        connection_show_life(connection);
}

static void release(struct connection *connection)
{
    scan_free(((struct reader *)connection->state)->scan);
}

const struct role reader_role = {LANE_SERVE, take_turn, settle, pulse, release};

static void send_columns(struct connection *connection, const struct scan *scan)
{
    char *names[N_FIELDS];
    FOR_EACH_FIELD(id, ALL_FIELDS)
        names[id] = (char *)fields[id].name;
    Wire__Columns columns = WIRE__COLUMNS__INIT;
    columns.names = names;
    columns.n_names = N_FIELDS;
    columns.store = connection->server->keeper.store.id;
    columns.run = (char *)scan_run(scan)->id.text;
    columns.run_name = (char *)scan_run(scan)->name.text;
    connection_reply(connection, WIRE__REPLY__BODY_COLUMNS, &columns.base);
}

int reader_start(struct connection *connection, const Wire__Query *query, struct error *error)
{
    if (protobuf_c_message_get_packed_size(&query->base) > QUERY_MAX_BYTES)
        return fail(error, -E2BIG, "the filters are over the limit of %d bytes", QUERY_MAX_BYTES);
    AUTO(free) struct reader *reader = malloc(sizeof *reader);
    if (!reader)
        return fail_memory(error);
    *reader = (struct reader){{send_row, send_notice}, connection, .follows = query->follow};
    int r = scan_new(&connection->server->keeper.store, query, connection->viewer, &reader->scan,
                     error);
    if (r < 0)
        return r;
    send_columns(connection, reader->scan);
    connection_become(connection, &reader_role, TAKE(reader));
    return 0;
}
