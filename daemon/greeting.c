/* A connection's first frame: the versions agree, and it takes the role that it asks for. */
#include <errno.h>

#include "base/clock.h"
#include "daemon/inbox.h"
#include "daemon/roles.h"
#include "daemon/server.h"
#include "proto/decode.h"
#include "storage/catalog.h"

void refuse_for(struct connection *connection, int code, const struct error *error)
{
    /* What is wrong with the host's store is the host's to know. */
    bool withheld = connection_records_only(connection) && (code == -EIO || code == -ENOSPC);
    connection_refuse(
        connection,
        code == -ESTALE  ? WIRE__REFUSAL__REASON__OTHER_STORE
        : code == -ESRCH ? WIRE__REFUSAL__REASON__NO_SUCH_RUN
                         : WIRE__REFUSAL__REASON__FAILED,
        withheld ? "the daemon cannot store events now; `xlact status` on its host says why"
                 : error->text);
}

static int refuse_to_read(struct connection *connection)
{
    connection_refuse(
        connection, WIRE__REFUSAL__REASON__RECORD_ONLY,
        "this socket only records; run the command on the host, outside the container");
    return 0;
}

static bool is_visible(struct viewer viewer, const struct user *user)
{
    return viewer.sees_all || user->caller.uid == viewer.uid;
}

static int answer_status(struct connection *connection)
{
    struct server *server = connection->server;
    Wire__Status status = WIRE__STATUS__INIT;
    struct error error;
    int r = catalog_status(&server->keeper.store, connection->viewer, &status, &error);
    status.problem =
        r < 0 && keeper_is_well(&server->keeper) ? error.text : server->keeper.problem.text;
    status.version = XLACT_VERSION;
    status.settings = server->config.file.text;
    status.settings_problem = server->config_problem.text;
    status.pid = getpid();
    status.uptime_us = (monotonic_ns() - server->started_ns) / NS_PER_US;

    for (const struct user *user = server->quotas.users; user; user = user->hh.next) {
        if (!is_visible(connection->viewer, user))
            continue;
        status.producers += (int64_t)user->held[QUOTA_PRODUCERS];
        status.held_bytes += (int64_t)user->held[QUOTA_BYTES];
        status.refused_connections += user->refused_connections;
        status.refused_frames += user->refused_frames;
        status.stalled_connections += user->stalled_connections;
    }
    for (const struct connection *each = server->connections; each; each = each->hh.next)
        status.listeners += is_visible(connection->viewer, each->user) &&
                            each->role == &reader_role && reader_follows(each);

    connection_reply(connection, WIRE__REPLY__BODY_STATUS, &status.base);
    connection_finish(connection);
    return 0;
}

static int charge(struct connection *connection, bool producer, struct error *error)
{
    struct quotas *quotas = &connection->server->quotas;
    enum quota_kind kind = producer ? QUOTA_PRODUCERS : QUOTA_REQUESTS;
    if (!quota_has_room(quotas, connection->user, kind, 1)) {
        error_format(error, "this user has %zu %s at once, which is the limit",
                     connection->user->held[kind], producer ? "jobs" : "queries");
        return connection_count_refusal(connection, error);
    }
    quota_add(quotas, connection->user, kind, 1);
    connection->charged_as = kind;
    if (!producer)
        close_at(&connection->passed_fd);
    return 0;
}

static int take_role(struct connection *connection, const Wire__Hello *hello, struct error *error)
{
    if (hello->oldest_version > PROTOCOL_VERSION)
        return fail(error, -EPROTO,
                    "the client needs protocol %u, but this xlactd (" XLACT_VERSION
                    ") speaks %d; upgrade the daemon",
                    hello->oldest_version, PROTOCOL_VERSION);
    Wire__Welcome welcome = WIRE__WELCOME__INIT;
    welcome.version = PROTOCOL_VERSION;
    connection_reply(connection, WIRE__REPLY__BODY_WELCOME, &welcome.base);

    if (connection_records_only(connection) && hello->role_case != WIRE__HELLO__ROLE_PRODUCER &&
        hello->role_case != WIRE__HELLO__ROLE_SYNC)
        return refuse_to_read(connection);

    /* It is answered on the spot, and is most needed by a user who is at a limit. */
    if (hello->role_case == WIRE__HELLO__ROLE_STATUS)
        return answer_status(connection);
    int r = charge(connection, hello->role_case == WIRE__HELLO__ROLE_PRODUCER, error);
    if (r < 0)
        return r;

    switch (hello->role_case) {
    case WIRE__HELLO__ROLE_PRODUCER:
        return producer_start(connection, hello->producer, error);
    case WIRE__HELLO__ROLE_QUERY:
        return reader_start(connection, hello->query, error);
    case WIRE__HELLO__ROLE_SYNC:
        return barrier_start(connection, error);
    case WIRE__HELLO__ROLE_VACUUM:
        return vacuum_start(connection, hello->vacuum, error);
    default:
        return fail(error, -EPROTO,
                    "this xlactd (" XLACT_VERSION ") does not know the request; upgrade it");
    }
}

static int on_hello(struct connection *connection, struct bytes frame, struct error *error)
{
    const Wire__Hello *hello = decode_hello(&connection->server->arena, frame, error);
    if (!hello)
        return -EBADMSG;
    if (hello->version == 0)
        return fail(error, -EBADMSG, "the hello has no protocol version");
    return take_role(connection, hello, error);
}

static void take_turn(struct connection *connection, int64_t deadline_ns)
{
    static const struct inbox_reader reader = {.hello = true, .on_frame = on_hello};
    struct error error;
    int r;
    do
        r = inbox_read(connection, &reader, &error);
    while (r == INBOX_MORE && connection->role == &greeting_role);

    if (r == -EBADMSG)
        connection_refuse_malformed(connection, error.text);
    else if (r < 0)
        refuse_for(connection, r, &error);
    else if (r == INBOX_ENDED && connection->inbox.filled > 0)
        connection_refuse_malformed(connection, "it ended inside its first frame");
    else if (r == INBOX_ENDED)
        connection_finish(connection);
}

const struct role greeting_role = {LANE_SERVE, take_turn};
