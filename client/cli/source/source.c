#include "client/cli/source/source.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "client/cli/common/command.h"
#include "client/cli/source/delivery.h"
#include "proto/identity.h"
#include "storage/scan.h"

#define STEP_NS (20 * NS_PER_MS)
#define POLL_NS (100 * NS_PER_MS)

void source_say_notice(struct sink *sink, const char *message)
{
    fflush(NULL);
    say(message);
}

void source_ignore_notice(struct sink *sink, const char *message)
{
}

int source_rest(struct consumer *consumer, int64_t duration_ns, struct error *error)
{
    if (consumer->pause)
        consumer->pause(consumer);
    sigset_t none;
    sigemptyset(&none);
    struct timespec duration = timespec_of(duration_ns);
    return ppoll(NULL, 0, &duration, &none) < 0 ? fail(error, -EINTR, "interrupted") : 0;
}

struct stream {
    struct consumer *consumer;
    struct row_reader reader;
    Wire__Query query; /* as it would be asked again */
    struct run_id run, run_name;
    bool answered; /* on this connection */
};

/* Returns 1, or 0 if the consumer wants no more. */
static int take_reply(struct stream *stream, const Wire__Reply *reply, struct error *error)
{
    struct consumer *consumer = stream->consumer;
    struct row row;
    if (reply->body_case == WIRE__REPLY__BODY_ROW) {
        if (!stream->answered || row_reader_read(&stream->reader, reply->row, &row) < 0)
            return fail(error, -EPROTO, "cannot read a row that the daemon sent");
        consumer->cursor.id = event_number(row.event, FIELD_ID);
        consumer->has_cursor = true;
        return consumer->sink.row(&consumer->sink, &row);
    }
    if (reply->body_case == WIRE__REPLY__BODY_COLUMNS) {
        row_reader_start(&stream->reader, reply->columns);
        consumer->cursor.store = reply->columns->store;
        snprintf(stream->run.text, sizeof stream->run.text, "%s", reply->columns->run);
        snprintf(stream->run_name.text, sizeof stream->run_name.text, "%s",
                 reply->columns->run_name);
        stream->query.run = stream->run.text;
        stream->query.run_name = stream->run_name.text;
        stream->answered = true;
    } else if (reply->body_case == WIRE__REPLY__BODY_PROGRESS && reply->progress->cursor) {
        consumer->cursor.id = reply->progress->cursor->id;
        consumer->has_cursor = true;
    } else if (reply->body_case == WIRE__REPLY__BODY_NOTICE) {
        consumer->sink.notice(&consumer->sink, reply->notice->message);
    }
    return 1;
}

static int ask_once(struct remote *remote, struct stream *stream, struct error *error)
{
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.role_case = WIRE__HELLO__ROLE_QUERY;
    hello.query = &stream->query;
    stream->answered = false;
    int r = remote_ask(remote, &hello, error) ?: 1;

    struct consumer *consumer = stream->consumer;
    int patience_ms = remote->patience_ms;
    while (r > 0) {
        if (stream->answered && stream->query.follow)
            remote->patience_ms = -1;
        if (consumer->pause && !remote_has_reply(remote))
            consumer->pause(consumer);
        const Wire__Reply *reply;
        r = remote_read(remote, &reply, error);
        if (r > 0)
            r = take_reply(stream, reply, error);
    }
    remote->patience_ms = patience_ms;
    return r;
}

/* `r` is how the last connection ended. */
static int follow_on(struct remote *remote, struct stream *stream, int r, struct error *error)
{
    struct consumer *consumer = stream->consumer;
    while (r < 0 && r != -EINTR && !(r == -EREMOTEIO && stream->answered)) {
        if (r == -ESTALE) {
            consumer->has_cursor = false;
            stream->query.after = NULL;
            stream->query.last = NULL;
            consumer->sink.notice(&consumer->sink, "the daemon has a new store; following that");
        } else if (stream->answered) {
            error_format(error, "%s; waiting for it", error->text);
            consumer->sink.notice(&consumer->sink, error->text);
        }
        if (consumer->has_cursor) {
            stream->query.after = &consumer->cursor;
            stream->query.last = NULL;
        }
        stream->answered = remote->delivered = false;
        r = source_rest(consumer, POLL_NS, error) ?: delivery_make(remote, error)
                ?: ask_once(remote, stream, error);
    }
    return r;
}

int source_ask_daemon(struct remote *remote, const Wire__Query *query, struct consumer *consumer,
                      struct error *error)
{
    struct stream stream = {consumer, .query = *query};
    consumer->cursor = (Wire__Cursor)WIRE__CURSOR__INIT;
    int r = ask_once(remote, &stream, error);
    if (query->follow && stream.answered)
        r = follow_on(remote, &stream, r, error);
    row_reader_deinit(&stream.reader);
    return r;
}

/* Stands between a scan, for which false is a pause, and a consumer, for which it is the end. */
struct relay {
    struct sink sink;
    struct sink *to;
    bool ended;
};

static bool relay_row(struct sink *sink, const struct row *row)
{
    struct relay *relay = (struct relay *)sink;
    relay->ended = relay->ended || !relay->to->row(relay->to, row);
    return !relay->ended;
}

int source_read_fed_store(struct store *store, store_feeder *feed, void *context,
                          const Wire__Query *query, struct consumer *consumer, struct error *error)
{
    AUTO(scan_free) struct scan *scan = NULL;
    int r = scan_new(store, query, (struct viewer){geteuid(), true}, &scan, error);
    if (r < 0)
        return r;
    struct relay relay = {{relay_row, consumer->sink.notice}, &consumer->sink};
    do {
        r = scan_step(scan, &relay.sink, monotonic_ns() + STEP_NS, error);
        consumer->has_cursor = scan_cursor(scan, &consumer->cursor);
        if (r > 0 && query->follow)
            r = source_rest(consumer, r == SCAN_CAUGHT_UP ? POLL_NS : 0, error) ?: r;
        if (r == SCAN_CAUGHT_UP && feed)
            r = feed(context, error) ?: r;
    } while (r > 0 && !relay.ended);
    return MIN(r, 0);
}

int source_read_store(struct store *store, const Wire__Query *query, struct consumer *consumer,
                      struct error *error)
{
    return source_read_fed_store(store, NULL, NULL, query, consumer, error);
}

int source_read_file(const char *path, const Wire__Query *query, struct consumer *consumer,
                     struct error *error)
{
    struct store store;
    int r = store_open_readonly(&store, path, error)
                ?: source_read_store(&store, query, consumer, error);
    store_close(&store);
    return r;
}
