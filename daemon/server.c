#include "daemon/server.h"

#include <errno.h>
#include <event2/event.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <utlist.h>

#include "base/clock.h"
#include "daemon/personal.h"
#include "daemon/roles.h"

enum {
    ACCEPTS_PER_ROUND = 64,
};

#define TURN_NS NS_PER_MS
#define LANE_NS (6 * NS_PER_MS)
#define PULSE_NS (25 * NS_PER_MS)
#define STALL_NS NS_PER_S /* of holding bytes that another connection is waiting for */
#define HELLO_NS (10 * NS_PER_S)
#define REST_NS NS_PER_S
#define SOCKET_CHECK_NS NS_PER_S
#define STOP_NS (60 * NS_PER_S)

/* Returns false once the backlog is empty, or no more can be accepted. */
static bool accept_one(struct server *server)
{
    int fd = accept4(server->listening.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        connection_accept(server, fd);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
        /* The socket stays readable, so the loop would spin. The next pulse listens again. */
        event_del(server->accepting);
        server->needs_pulse = true;
    }
    return fd >= 0;
}

static void on_connect(evutil_socket_t fd, short what, void *server)
{
    for (int i = 0; i < ACCEPTS_PER_ROUND && accept_one(server);)
        i++;
}

static int start_listening(struct server *server, const char *path, struct error *error)
{
    struct path own;
    struct listening fresh = {.fd = -1, .lock_fd = -1};
    int r = path ? 0 : personal_socket(&own, error);
    r = r ?: listening_open(&fresh, path ?: own.text, server->access.personal, error);
    struct event *accepting =
        r < 0 ? NULL : event_new(server->base, fresh.fd, EV_READ | EV_PERSIST, on_connect, server);
    if (!accepting) {
        listening_close(&fresh);
        return r ?: fail_memory(error);
    }
    if (server->accepting)
        event_free(server->accepting);
    listening_close(&server->listening);
    server->listening = fresh;
    server->accepting = accepting;
    server->has_own_socket = !path && !fresh.inherited;

    if (!path)
        personal_put_up_signpost(fresh.endpoint.address.sun_path);
    log_line("listening on %s, storing in %s", fresh.endpoint.address.sun_path,
             server->keeper.store.path.text);
    return event_add(accepting, NULL) == 0 ? 0 : fail_memory(error);
}

/* The runtime directory is removed at logout, while jobs and this daemon's hold on the store last.
 */
static void check_socket(struct server *server, int64_t now_ns)
{
    struct error error;
    server->socket_check_ns = now_ns + SOCKET_CHECK_NS;
    if (listening_is_in_place(&server->listening))
        return;
    close_at(&server->listening.lock_fd);
    if (start_listening(server, NULL, &error) < 0 && log_allows(&server->keeper.log))
        log_line("the socket was removed: %s", error.text);
}

/* Every connection then reaches its end, and is read and rescued as if its job had gone. */
static void begin_stop(struct server *server)
{
    if (server->stop_by_ns)
        return;
    server->stop_by_ns = monotonic_ns() + STOP_NS;
    sd_notify(false, "STOPPING=1");
    listening_withdraw(&server->listening);
    for (int i = 0; i <= SOMAXCONN && accept_one(server);)
        i++;
    event_del(server->accepting);

    for (struct connection *each = server->connections; each; each = each->hh.next) {
        if (!may_bring_events(each))
            continue;
        each->cut_short = poll(&(struct pollfd){each->fd, POLLRDHUP}, 1, 0) == 0;
        shutdown(each->fd, SHUT_RD);
        connection_queue(each);
    }
}

static void on_signal(evutil_socket_t signal, short what, void *server)
{
    begin_stop(server);
}

static void on_alarm(evutil_socket_t fd, short what, void *server)
{
}

static bool run_lane(struct server *server, enum lane_id lane)
{
    int64_t start_ns = monotonic_ns(), now_ns = start_ns;
    bool worked = false;
    while (now_ns - start_ns < LANE_NS &&
           (lane != LANE_STORE || keeper_takes_events(&server->keeper))) {
        struct share *share;
        char *task = (char *)lane_next(&server->lanes[lane], &share);
        if (!task)
            break;
        struct connection *connection = (void *)(task - offsetof(struct connection, task));
        connection->role->take_turn(connection, now_ns + TURN_NS);
        int64_t then_ns = now_ns;
        now_ns = monotonic_ns();
        share->used_ns += now_ns - then_ns;
        worked = true;
    }
    return worked;
}

/* Those that ask to wait again go to the end of the list, behind the last that was in it. */
static void settle(struct server *server)
{
    const struct connection *last = server->awaiting ? server->awaiting->prev_awaiting : NULL;
    for (struct connection *each = NULL; each != last;) {
        each = server->awaiting;
        DL_DELETE2(server->awaiting, each, prev_awaiting, next_awaiting);
        each->prev_awaiting = NULL;
        each->role->settle(each);
    }
}

static const char *why_stalled(const struct connection *connection, bool anyone_starved)
{
    int64_t now_ns = monotonic_ns();
    if (connection->task.share)
        return NULL;
    if (connection->role == &greeting_role && now_ns - connection->opened_ns > HELLO_NS)
        return "it sent no hello";
    bool holds = connection->inbox.frame || connection->outbox_charged;
    if (holds && anyone_starved && quota_is_above_floor(connection->user) &&
        now_ns - connection->holding_since_ns > STALL_NS)
        return "it stalled while holding memory that others need";
    return NULL;
}

static void pulse(struct server *server)
{
    bool anyone_starved = server->anyone_starved;
    server->needs_pulse = server->anyone_starved = false;
    server->pulsed_ns = monotonic_ns();
    if (!server->stop_by_ns)
        event_add(server->accepting, NULL);

    for (struct connection *each = server->connections, *next; each; each = next) {
        next = each->hh.next;
        const char *reason = why_stalled(each, anyone_starved);
        if (reason) {
            each->user->stalled_connections++;
            connection_log(each, "closed the connection", reason);
            connection_free(each);
            continue;
        }
        if (each->role->pulse)
            each->role->pulse(each);
        server->needs_pulse |= each->role == &greeting_role;
        if (each->starved)
            connection_queue(each);
    }
}

bool server_round(struct server *server)
{
    bool worked = run_lane(server, LANE_STORE);
    keeper_commit(&server->keeper);
    settle(server);
    worked |= run_lane(server, LANE_SERVE);

    uint64_t changes = server->keeper.changes;
    keeper_trim(&server->keeper);
    if (monotonic_ns() - server->pulsed_ns >= PULSE_NS)
        pulse(server);
    return worked || changes != server->keeper.changes;
}

/* Does what has come due with time alone, and returns when the next such thing does. */
static int64_t keep_time(struct server *server, int64_t now_ns)
{
    int64_t due_ns = keeper_due_ns(&server->keeper);
    if (server->needs_pulse)
        due_ns = MIN(due_ns, server->pulsed_ns + PULSE_NS);

    if (server->watchdog_ns && now_ns - server->fed_ns >= server->watchdog_ns) {
        sd_notify(false, "WATCHDOG=1");
        server->fed_ns = now_ns;
    }
    if (server->watchdog_ns)
        due_ns = MIN(due_ns, server->fed_ns + server->watchdog_ns);

    if (!server->rested && now_ns - server->worked_ns >= REST_NS) {
        keeper_rest(&server->keeper);
        arena_reset(&server->arena);
        malloc_trim(0);
        server->rested = true;
    }
    if (!server->rested)
        due_ns = MIN(due_ns, server->worked_ns + REST_NS);

    if (server->has_own_socket && !server->stop_by_ns) {
        if (now_ns >= server->socket_check_ns)
            check_socket(server, now_ns);
        due_ns = MIN(due_ns, server->socket_check_ns);
    }

    if (server->idle_exit_ns && !server->connections) {
        if (now_ns - server->worked_ns >= server->idle_exit_ns)
            begin_stop(server);
        due_ns = MIN(due_ns, server->worked_ns + server->idle_exit_ns);
    }
    return server->stop_by_ns ? MIN(due_ns, now_ns + PULSE_NS) : due_ns;
}

static bool has_stopped(const struct server *server)
{
    if (!server->stop_by_ns)
        return false;
    if (!keeper_is_well(&server->keeper) || monotonic_ns() > server->stop_by_ns)
        return true;
    for (const struct connection *each = server->connections; each; each = each->hh.next)
        if (may_bring_events(each))
            return false;
    return true;
}

int server_run(struct server *server, struct error *error)
{
    sd_notify(false, "READY=1");
    while (!has_stopped(server)) {
        bool busy = server_round(server) || server->lanes[LANE_SERVE].shares ||
                    (server->lanes[LANE_STORE].shares && keeper_is_well(&server->keeper));
        int64_t now_ns = monotonic_ns();
        if (busy) {
            server->worked_ns = now_ns;
            server->rested = false;
        }
        int64_t due_ns = keep_time(server, now_ns);
        if (due_ns == INT64_MAX) {
            evtimer_del(server->alarm);
        } else if (!busy) {
            int64_t wait_us = MAX(due_ns - now_ns, 0) / NS_PER_US;
            evtimer_add(server->alarm, (&(struct timeval){wait_us / US_PER_S, wait_us % US_PER_S}));
        }
        event_base_loop(server->base, EVLOOP_ONCE | (busy ? EVLOOP_NONBLOCK : 0));
    }

    if (!keeper_is_well(&server->keeper))
        return fail(error, -EIO, "stopped with events not stored: %s", server->keeper.problem.text);
    if (server->quotas.held[QUOTA_PRODUCERS] > 0 && monotonic_ns() > server->stop_by_ns)
        return fail(error, -ETIMEDOUT, "stopped before all jobs had been read to their end");
    return 0;
}

static size_t raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

static int make_loop(struct server *server, struct error *error)
{
    struct event_config *config = event_config_new();
    if (!config)
        return fail_memory(error);
    event_config_require_features(config, EV_FEATURE_ET);
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *base = server->base = event_base_new_with_config(config);
    event_config_free(config);
    if (!base)
        return fail(error, -ENOMEM, "cannot make an event loop");

    server->alarm = evtimer_new(base, on_alarm, server);
    server->signals[0] = evsignal_new(base, SIGTERM, on_signal, server);
    server->signals[1] = evsignal_new(base, SIGINT, on_signal, server);
    if (!server->alarm || !server->signals[0] || !server->signals[1] ||
        event_add(server->signals[0], NULL) < 0 || event_add(server->signals[1], NULL) < 0)
        return fail_memory(error);
    return 0;
}

int server_open(struct server *server, const struct server_options *options, struct error *error)
{
    *server = (struct server){
        .listening = {.fd = -1, .lock_fd = -1},
        .keeper.store.lock_fd = -1,
        .access = access_new(options->group, options->personal),
        .started_ns = monotonic_ns(),
        .worked_ns = monotonic_ns(),
        .idle_exit_ns = MIN(options->idle_exit_us, INT64_MAX / 2 / NS_PER_US) * NS_PER_US,
    };
    quotas_init(&server->quotas, raise_descriptor_limit(),
                (size_t)store_usable_bytes(options->limits.max_size_bytes));
    gethostname(server->host, sizeof server->host - 1);
    uint64_t watchdog_us;
    if (sd_watchdog_enabled(true, &watchdog_us) > 0)
        server->watchdog_ns = (int64_t)watchdog_us * NS_PER_US / 3;

    /* The store comes first: a client that connects must not be dropped for the lack of one. */
    int r = arena_init(&server->arena, ARENA_FRAME_BYTES) < 0 ? fail_memory(error) : 0;
    r = r ?: make_loop(server, error);
    r = r
            ?: keeper_open(&server->keeper, options->store_path, options->limits, options->group,
                           error);
    return r ?: start_listening(server, options->socket_path, error);
}

void server_close(struct server *server)
{
    /* The handlers go before the store does, and a second signal must not cut that short. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    while (server->connections)
        connection_free(server->connections);
    struct event *events[] = {server->accepting, server->alarm, server->signals[0],
                              server->signals[1]};
    for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
        if (events[i])
            event_free(events[i]);
    if (server->base)
        event_base_free(server->base);
    keeper_close(&server->keeper);
    listening_close(&server->listening);
    quotas_deinit(&server->quotas);
    arena_deinit(&server->arena);
}
