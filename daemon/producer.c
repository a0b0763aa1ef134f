/*
 * A job's connection. Its frames go to the writer, and are acknowledged once committed. When the
 * socket ends, for whatever reason, the job's buffer is read as if it were more of the same stream.
 */
#include <errno.h>

#include "base/clock.h"
#include "daemon/inbox.h"
#include "daemon/roles.h"
#include "daemon/server.h"
#include "proto/decode.h"

struct producer {
    struct source *source; /* NULL once all is read */
    struct decoder decoder;
    struct rescue *rescue;
    size_t description_bytes; /* as charged */
    bool whole;               /* nothing that the process broadcast is unaccounted for */
};

static struct writer *writer_of(const struct connection *connection)
{
    return &connection->server->keeper.writer;
}

static int charge(struct connection *connection, struct producer *producer,
                  const struct event_view *description, struct error *error)
{
    struct quotas *quotas = &connection->server->quotas;
    size_t size = MAX(writer_description_bytes(description), producer->description_bytes);
    size_t more = size - producer->description_bytes;
    if (!quota_has_room(quotas, connection->user, QUOTA_DESCRIPTIONS, more)) {
        error_format(error, "so many running jobs would fill the store; raise its --max-size");
        return connection_count_refusal(connection, error);
    }
    quota_add(quotas, connection->user, QUOTA_DESCRIPTIONS, (ssize_t)more);
    producer->description_bytes = size;
    return 0;
}

static void discharge(struct connection *connection, const struct producer *producer)
{
    quota_add(&connection->server->quotas, connection->user, QUOTA_DESCRIPTIONS,
              -(ssize_t)producer->description_bytes);
}

static int on_frame(struct connection *connection, struct bytes frame, struct error *error)
{
    struct producer *producer = connection->state;
    struct writer *writer = writer_of(connection);
    struct event_view event;
    int r = decoder_read(&producer->decoder, &connection->server->arena, frame, &event, error);
    if (r < 0)
        return r;
    if (r == DECODED_PROCESS && charge(connection, producer, &event, error) < 0)
        return -EDQUOT;
    producer->whole |= r == DECODED_GOODBYE;
    return writer_take(writer, producer->source, (enum decoded)r, &producer->decoder, &event) < 0
               ? fail_memory(error)
               : 0;
}

static void let_go(struct connection *connection)
{
    struct producer *producer = connection->state;
    if (!producer->source)
        return;
    if (producer->whole && !producer->source->ended_us)
        producer->source->ended_us = realtime_us();
    writer_release(writer_of(connection), TAKE(producer->source),
                   producer->whole ? PROCESS_COMPLETE : PROCESS_INCOMPLETE);
}

static int begin_rescue(struct connection *connection, struct error *error)
{
    struct producer *producer = connection->state;
    inbox_clear(connection);
    decoder_deinit(&producer->decoder);
    producer->rescue = malloc(sizeof *producer->rescue);
    if (!producer->rescue)
        return fail_memory(error);
    if (rescue_start(producer->rescue, connection->passed_fd) < 0 ||
        producer->rescue->header.dropped_before_seq > SEQ_MAX)
        return fail(error, -EBADMSG, "its buffer is not valid");
    return INBOX_MORE;
}

static int reach_end(struct connection *connection, struct error *error)
{
    struct producer *producer = connection->state;
    if (!producer->rescue && connection->passed_fd >= 0)
        return begin_rescue(connection, error);
    if (connection->inbox.filled > 0 && (producer->rescue || !connection->cut_short))
        return fail(error, -EBADMSG, "it ended inside a frame");

    if (producer->rescue) {
        if (writer_skip_to(writer_of(connection), producer->source,
                           producer->rescue->header.dropped_before_seq) < 0)
            return fail_memory(error);
        producer->whole |= !connection->cut_short;
    }
    let_go(connection);
    return INBOX_ENDED;
}

static void take_turn(struct connection *connection, int64_t deadline_ns)
{
    struct producer *producer = connection->state;
    connection_await_commit(connection);
    if (!producer->source)
        return;

    struct error error;
    int r = inbox_read(connection, &(struct inbox_reader){producer->rescue, .on_frame = on_frame},
                       &error);
    decoder_trim(&producer->decoder);
    if (r == INBOX_ENDED)
        r = reach_end(connection, &error);

    if (r == INBOX_MORE)
        connection_queue(connection);
    else if (r == -EBADMSG)
        connection_refuse_malformed(connection, error.text);
    else if (r < 0)
        connection_refuse(connection, WIRE__REFUSAL__REASON__FAILED, error.text);
}

/* One that does not read its acks gets the latest when it does, so they cannot pile up. */
static void acknowledge(struct connection *connection)
{
    const struct producer *producer = connection->state;
    connection_flush(connection);
    if (connection_unsent_bytes(connection) > 0)
        return;
    Wire__Ack ack = WIRE__ACK__INIT;
    ack.next_seq = producer->source->committed_seq;
    connection_reply(connection, WIRE__REPLY__BODY_ACK, &ack.base);
    connection_flush(connection);
}

static void settle(struct connection *connection)
{
    const struct producer *producer = connection->state;
    if (!keeper_is_well(&connection->server->keeper))
        connection_await_commit(connection);
    else if (producer->source)
        acknowledge(connection);
    else
        connection_finish(connection);
}

/* A job waits for a daemon that is only busy, and not for one that is sick. */
static void pulse(struct connection *connection)
{
    const struct producer *producer = connection->state;
    if ((connection->task.share || connection->starved) && producer->source &&
        keeper_is_well(&connection->server->keeper))
        acknowledge(connection);
}

static void release(struct connection *connection)
{
    struct producer *producer = connection->state;
    let_go(connection);
    discharge(connection, producer);
    decoder_deinit(&producer->decoder);
    free(producer->rescue);
}

const struct role producer_role = {LANE_STORE, take_turn, settle, pulse, release};

static void describe(const struct connection *connection, const Wire__Producer *hello,
                     struct event_view *description)
{
    struct server *server = connection->server;
    uint64_t id = hello->id;
    int64_t pid = hello->spooled_pid ?: (uint32_t)connection->peer.pid;
    if (connection_records_only(connection)) {
        /* It is never told the store's id, so it cannot go on as one of the host's processes. */
        id ^= server->keeper.store.id;
        /* The kernel gives a pid as it is here. A spool has it as it was in the container. */
        pid = hello->spooled_pid ? 0 : pid;
    }
    decode_process(hello->process, &server->arena, description);
    event_set_number(description, FIELD_PRODUCER, (int64_t)id);
    event_set_number(description, FIELD_UID, connection->peer.uid);
    event_set_text(description, FIELD_HOST, server->host, strlen(server->host));
    if (pid)
        event_set_number(description, FIELD_PID, pid);
}

int producer_start(struct connection *connection, const Wire__Producer *hello, struct error *error)
{
    if (hello->id == 0 || hello->acked_seq > SEQ_MAX)
        return fail(error, -EBADMSG, "a producer's id is 0, or its acked_seq is past 2^48");

    struct server *server = connection->server;
    if (hello->spooled_pid && !keeper_is_well(&server->keeper))
        return fail(error, -EIO, "%s", server->keeper.problem.text);

    struct event_view description = {0};
    describe(connection, hello, &description);

    /* A start in the future would make this the last run for ever. */
    int64_t now_us = realtime_us();
    int64_t started_us = MIN((int64_t)(hello->started_ns / NS_PER_US) ?: now_us, now_us);
    AUTO(free) struct producer *producer = calloc(1, sizeof *producer);
    if (!producer)
        return fail_memory(error);
    int r = charge(connection, producer, &description, error)
                ?: writer_hold(writer_of(connection), &description, started_us, hello->acked_seq,
                               &producer->source, error);
    if (r == 0)
        connection_become(connection, &producer_role, TAKE(producer));
    else
        discharge(connection, producer);
    return r;
}
