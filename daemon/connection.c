#include "daemon/connection.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <utlist.h>

#include "base/clock.h"
#include "daemon/inbox.h"
#include "daemon/roles.h"
#include "daemon/server.h"

#define LIFE_SIGN_NS (250 * NS_PER_MS)

static void close_when_sent(struct connection *connection, int64_t deadline_ns)
{
    connection_flush(connection);
    if (connection_unsent_bytes(connection) == 0)
        connection_free(connection);
}

static const struct role closing_role = {LANE_SERVE, close_when_sent};

static void on_ready(evutil_socket_t fd, short what, void *connection)
{
    connection_queue(connection);
}

/* Before there is a connection to queue it on. A new socket has room for so little. */
static void turn_away(int fd, const char *message)
{
    uint8_t frame[256];
    Wire__Refusal refusal = WIRE__REFUSAL__INIT;
    refusal.message = (char *)message;
    const uint8_t *end = frame_put(frame, WIRE__REPLY__BODY_REFUSAL, &refusal.base);
    send(fd, frame, (size_t)(end - frame), MSG_NOSIGNAL);
    close(fd);
}

static const char *why_not(struct server *server, const struct user *user, const struct ucred *peer)
{
    if (!access_admits(&server->access, peer))
        return "this is another user's personal daemon";
    if (!quota_has_room(&server->quotas, user, QUOTA_CONNECTIONS, 1))
        return "this user has as many connections as the daemon allows";
    return NULL;
}

void connection_accept(struct server *server, int fd, bool records_only)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct user *user = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0
                            ? quotas_user(&server->quotas, (struct caller){peer.uid, records_only})
                            : NULL;
    const char *reason = user ? why_not(server, user, &peer) : NULL;
    struct connection *connection = user && !reason ? malloc(sizeof *connection) : NULL;
    if (!connection) {
        reason = reason ?: "the daemon is out of memory";
        if (user && (user->refused_connections++, log_allows(&user->log)))
            journal_say(LOG_WARNING, "refused a connection of uid %u, pid %d: %s", peer.uid,
                        peer.pid, reason);
        turn_away(fd, reason);
        return;
    }

    *connection = (struct connection){
        .serial = ++server->last_serial,
        .server = server,
        .user = user,
        .peer = peer,
        .viewer =
            records_only ? (struct viewer){.uid = -1} : access_viewer(&server->access, fd, &peer),
        .fd = fd,
        .passed_fd = -1,
        .readable = event_new(server->base, fd, EV_READ | EV_ET | EV_PERSIST, on_ready, connection),
        .writable = event_new(server->base, fd, EV_WRITE | EV_ET, on_ready, connection),
        .role = &greeting_role,
        .outbox = evbuffer_new(),
        .opened_ns = monotonic_ns(),
    };
    HASH_ADD(hh, server->connections, serial, sizeof connection->serial, connection);
    quota_add(&server->quotas, user, QUOTA_CONNECTIONS, 1);
    server->needs_pulse = true;
    if (connection->readable && connection->writable && connection->outbox &&
        event_add(connection->readable, NULL) == 0)
        connection_queue(connection);
    else
        connection_free(connection);
}

static void charge_outbox(struct connection *connection, size_t size)
{
    if (connection->outbox_charged == 0 && !connection->inbox.frame)
        connection->holding_since_ns = monotonic_ns();
    quota_add(&connection->server->quotas, connection->user, QUOTA_BYTES,
              (ssize_t)size - (ssize_t)connection->outbox_charged);
    connection->outbox_charged = size;
}

void connection_become(struct connection *connection, const struct role *role, void *state)
{
    struct server *server = connection->server;
    lane_remove(&server->lanes[connection->role->lane], &connection->task);
    if (connection->prev_awaiting)
        DL_DELETE2(server->awaiting, connection, prev_awaiting, next_awaiting);
    connection->prev_awaiting = NULL;
    if (connection->role->release)
        connection->role->release(connection);
    free(connection->state);
    connection->role = role;
    connection->state = state;
    if (role)
        connection_queue(connection);
}

void connection_free(struct connection *connection)
{
    struct server *server = connection->server;
    connection_become(connection, NULL, NULL);
    inbox_clear(connection);
    charge_outbox(connection, 0);
    if (connection->charged_as != QUOTA_CONNECTIONS)
        quota_add(&server->quotas, connection->user, connection->charged_as, -1);
    quota_add(&server->quotas, connection->user, QUOTA_CONNECTIONS, -1);
    HASH_DEL(server->connections, connection);

    if (connection->readable)
        event_free(connection->readable);
    if (connection->writable)
        event_free(connection->writable);
    if (connection->outbox)
        evbuffer_free(connection->outbox);
    close_at(&connection->passed_fd);
    close(connection->fd);
    free(connection);
}

void connection_queue(struct connection *connection)
{
    enum lane_id lane = connection->role->lane;
    connection->starved = false;
    lane_add(&connection->server->lanes[lane], &connection->user->shares[lane], &connection->task);
}

void connection_await_commit(struct connection *connection)
{
    if (!connection->prev_awaiting)
        DL_APPEND2(connection->server->awaiting, connection, prev_awaiting, next_awaiting);
}

bool connection_may_hold(struct connection *connection, size_t size)
{
    struct server *server = connection->server;
    if (quota_has_room(&server->quotas, connection->user, QUOTA_BYTES, size))
        return true;
    connection->starved = server->anyone_starved = server->needs_pulse = true;
    return false;
}

uint8_t *connection_reserve(struct connection *connection, size_t size)
{
    struct evbuffer_iovec room;
    if (!connection->deaf &&
        evbuffer_reserve_space(connection->outbox, (ssize_t)size, &room, 1) == 1)
        return room.iov_base;

    /* A stream that lacks a reply must not go on as if it were whole. */
    if (!connection->deaf)
        shutdown(connection->fd, SHUT_WR);
    connection->deaf = true;
    return NULL;
}

void connection_put(struct connection *connection, uint8_t *frame, const uint8_t *end)
{
    struct evbuffer_iovec used = {frame, (size_t)(end - frame)};
    evbuffer_commit_space(connection->outbox, &used, 1);
}

void connection_reply(struct connection *connection, Wire__Reply__BodyCase body,
                      const ProtobufCMessage *message)
{
    uint8_t *frame = connection_reserve(connection, frame_bound(message));
    if (frame)
        connection_put(connection, frame, frame_put(frame, body, message));
}

size_t connection_unsent_bytes(const struct connection *connection)
{
    return evbuffer_get_length(connection->outbox);
}

void connection_flush(struct connection *connection)
{
    while (!connection->deaf && connection_unsent_bytes(connection) > 0) {
        if (evbuffer_write(connection->outbox, connection->fd) > 0) {
            connection->replied_ns = monotonic_ns();
        } else if (errno == EAGAIN) {
            event_add(connection->writable, NULL);
            break;
        } else {
            connection->deaf = true;
        }
    }
    if (connection->deaf)
        evbuffer_drain(connection->outbox, SIZE_MAX);

    /* A large reply keeps all of its memory until its last byte has gone. */
    size_t unsent = connection_unsent_bytes(connection);
    charge_outbox(connection, unsent ? MAX(unsent, connection->outbox_charged) : 0);
}

void connection_show_life(struct connection *connection)
{
    if (monotonic_ns() - connection->replied_ns < LIFE_SIGN_NS ||
        connection_unsent_bytes(connection) > 0)
        return;
    Wire__Progress progress = WIRE__PROGRESS__INIT;
    connection_reply(connection, WIRE__REPLY__BODY_PROGRESS, &progress.base);
    connection_flush(connection);
}

static void end_with(struct connection *connection, Wire__Reply__BodyCase body,
                     const ProtobufCMessage *message)
{
    connection_reply(connection, body, message);
    connection_flush(connection);
    inbox_clear(connection);
    connection_become(connection, &closing_role, NULL);
}

void connection_finish(struct connection *connection)
{
    end_with(connection, WIRE__REPLY__BODY_DONE, &frame_empty.base);
}

void connection_refuse(struct connection *connection, Wire__Refusal__Reason reason,
                       const char *message)
{
    Wire__Refusal refusal = WIRE__REFUSAL__INIT;
    refusal.reason = reason;
    refusal.message = (char *)message;
    end_with(connection, WIRE__REPLY__BODY_REFUSAL, &refusal.base);
}

void connection_refuse_malformed(struct connection *connection, const char *message)
{
    connection->user->refused_frames++;
    connection_log(connection, "closed the connection", message);
    connection_refuse(connection, WIRE__REFUSAL__REASON__MALFORMED, message);
}

int connection_count_refusal(struct connection *connection, const struct error *why)
{
    connection->user->refused_connections++;
    connection_log(connection, "refused a connection", why->text);
    return -EDQUOT;
}

void connection_log(struct connection *connection, const char *what, const char *why)
{
    if (log_allows(&connection->user->log))
        journal_say(LOG_WARNING, "%s of uid %u, pid %d: %s", what, connection->peer.uid,
                    connection->peer.pid, why);
}
