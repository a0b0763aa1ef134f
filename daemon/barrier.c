/*
 * `xlact sync`. It notes how far each connection that the caller may see has to be read, and
 * answers when all are and that is committed. A flood that goes on does not hold it up. A job that
 * has ended has to be read to the end of its buffer.
 */
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "daemon/roles.h"
#include "daemon/server.h"

#define TO_THE_END UINT64_MAX

struct barrier {
    size_t n_waits;
    struct wait {
        uint64_t serial, received_bytes;
    } waits[];
};

/* A user's jobs include those in containers, but a container learns nothing of those outside. */
static bool is_own(const struct connection *asker, const struct connection *other)
{
    return other->user == asker->user || other->peer.uid == asker->viewer.uid;
}

static bool is_over(const struct connection *asker, struct wait wait)
{
    struct connection *connection;
    HASH_FIND(hh, asker->server->connections, &wait.serial, sizeof wait.serial, connection);
    if (!connection || !may_bring_events(connection))
        return true;

    /* Another user who is past their quota must not keep an administrator waiting. */
    if (connection->starved && !is_own(asker, connection))
        return true;
    return connection->received_bytes >= wait.received_bytes && !connection->starved;
}

static void take_turn(struct connection *connection, int64_t deadline_ns)
{
    connection_flush(connection);
    connection_await_commit(connection);
}

static void settle(struct connection *connection)
{
    struct barrier *barrier = connection->state;
    const struct keeper *keeper = &connection->server->keeper;
    while (barrier->n_waits > 0 && is_over(connection, barrier->waits[barrier->n_waits - 1]))
        barrier->n_waits--;

    if (!keeper_is_well(keeper))
        refuse_for(connection, -EIO, &keeper->problem);
    else if (barrier->n_waits == 0)
        connection_finish(connection);
    else
        connection_await_commit(connection);
}

static const struct role barrier_role = {LANE_SERVE, take_turn, settle, connection_show_life};

static uint64_t received_by_now(const struct connection *connection)
{
    struct pollfd ended = {connection->fd, POLLRDHUP};
    if (poll(&ended, 1, 0) > 0)
        return TO_THE_END;
    int unread = 0;
    ioctl(connection->fd, FIONREAD, &unread);
    return connection->received_bytes + (uint64_t)unread;
}

int barrier_start(struct connection *connection, struct error *error)
{
    const struct connection *all = connection->server->connections;
    struct barrier *barrier = malloc(sizeof *barrier + HASH_COUNT(all) * sizeof *barrier->waits);
    if (!barrier)
        return fail_memory(error);

    barrier->n_waits = 0;
    for (const struct connection *each = all; each; each = each->hh.next)
        if (may_bring_events(each) && (connection->viewer.sees_all || is_own(connection, each)))
            barrier->waits[barrier->n_waits++] = (struct wait){each->serial, received_by_now(each)};
    connection_become(connection, &barrier_role, barrier);
    return 0;
}
