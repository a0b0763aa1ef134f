#include "daemon/server.h"

#include <errno.h>
#include <event2/event.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <utlist.h>

#include "base/clock.h"
#include "daemon/personal.h"
#include "daemon/roles.h"
#include "proto/identity.h"

#define TURN_NS NS_PER_MS
#define LANE_NS (6 * NS_PER_MS)
#define PULSE_NS (25 * NS_PER_MS)
#define STALL_NS NS_PER_S /* of holding bytes that another connection is waiting for */
#define HELLO_NS (10 * NS_PER_S)
#define REST_NS NS_PER_S
#define LINGER_NS (60 * NS_PER_S)
#define LINGER_IDLE_NS NS_PER_S
#define STOP_NS (60 * NS_PER_S)

/* Every connection then reaches its end, and is read and rescued as if its job had gone. */
static void begin_stop(struct server *server)
{
    if (server->stop_by_ns)
        return;
    server->stop_by_ns = monotonic_ns() + STOP_NS;
    sd_notify(false, "STOPPING=1");
    doors_shut(&server->doors);

    for (struct connection *each = server->connections; each; each = each->hh.next) {
        if (!may_bring_events(each))
            continue;
        each->cut_short = poll(&(struct pollfd){each->fd, POLLRDHUP}, 1, 0) == 0;
        shutdown(each->fd, SHUT_RD);
        connection_queue(each);
    }
}

static void apply_config(struct server *server)
{
    int64_t max_size_bytes = server->keeper.store.limits.max_size_bytes;
    quotas_fit_store(&server->quotas, (size_t)store_usable_bytes(max_size_bytes));
    server->idle_exit_ns = MIN(server->config.idle_exit_us, INT64_MAX / 2 / NS_PER_US) * NS_PER_US;
    if (server->has_own_store)
        home_set_limits(&server->home, server->config.limits);
    if (*server->config.file.text)
        journal_say(LOG_INFO, "using the settings in %s", server->config.file.text);
}

static void reload(struct server *server)
{
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, monotonic_ns() / NS_PER_US);
    struct config fresh;
    struct error *problem = &server->config_problem;
    if (config_reload(&fresh, &server->config, server->invocation, problem) < 0) {
        journal_say(LOG_ERR, "%s; the settings stay as they were", problem->text);
    } else {
        *problem->text = '\0';
        server->config = fresh;
        keeper_set_limits(&server->keeper, fresh.limits);
        apply_config(server);
        if (!*fresh.file.text)
            journal_say(LOG_INFO, "there is no file of settings to read again");
    }
    sd_notifyf(false, "READY=1\nSTATUS=%s", *problem->text ? "The last reload was refused" : "");
}

/* A scheduler sends SIGTERM to all of a job, whose last events are then still to come. */
static void linger(struct server *server)
{
    if (server->linger_until_ns)
        return;
    journal_say(LOG_INFO, "stopping once its jobs have ended, or in a minute");
    server->linger_until_ns = monotonic_ns() + LINGER_NS;
    server->idle_exit_ns = LINGER_IDLE_NS;
}

static void on_signal(evutil_socket_t signal, short what, void *context)
{
    struct server *server = context;
    if (signal == SIGTERM && server->config.on_demand && is_in_batch_job() &&
        server->quotas.held[QUOTA_PRODUCERS] > 0)
        linger(server);
    else if (signal != SIGHUP)
        begin_stop(server);
    else if (!server->stop_by_ns && !server->linger_until_ns)
        reload(server);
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
        doors_resume(&server->doors);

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
        if (server->has_own_store)
            home_rest(&server->home, &server->keeper);
        keeper_rest(&server->keeper);
        arena_reset(&server->arena);
        malloc_trim(0);
        server->rested = true;
    }
    if (!server->rested)
        due_ns = MIN(due_ns, server->worked_ns + REST_NS);
    if (server->rested && server->has_own_store) {
        int64_t prune_ns = home_prune(&server->home, now_ns);
        due_ns = MIN(due_ns, prune_ns);
    }

    if (!server->stop_by_ns) {
        int64_t check_ns = doors_check(&server->doors, now_ns);
        due_ns = MIN(due_ns, check_ns);
    }

    if (server->has_own_store && server->quotas.held[QUOTA_PRODUCERS] > 0) {
        int64_t beat_ns = home_beat(&server->home, &server->keeper, now_ns);
        due_ns = MIN(due_ns, beat_ns);
    }

    if (server->linger_until_ns && now_ns >= server->linger_until_ns)
        begin_stop(server);
    else if (server->linger_until_ns)
        due_ns = MIN(due_ns, server->linger_until_ns);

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

    static const int heeded[ARRAY_LENGTH(server->signals)] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < ARRAY_LENGTH(heeded); i++) {
        server->signals[i] = evsignal_new(base, heeded[i], on_signal, server);
        if (!server->signals[i] || event_add(server->signals[i], NULL) < 0)
            return fail_memory(error);
    }
    server->alarm = evtimer_new(base, on_alarm, server);
    return server->alarm ? 0 : fail_memory(error);
}

int server_open(struct server *server, const struct config *config,
                const struct invocation *invocation, struct error *error)
{
    *server = (struct server){
        .invocation = invocation,
        .config = *config,
        .has_own_store = !*config->db.text,
        .keeper.store = {.lock_fd = -1, .scratch_fd = -1},
        .access = access_new(config->group, config->personal),
        .started_ns = monotonic_ns(),
        .worked_ns = monotonic_ns(),
    };
    quotas_init(&server->quotas, raise_descriptor_limit());
    gethostname(server->host, sizeof server->host - 1);
    uint64_t watchdog_us;
    if (sd_watchdog_enabled(true, &watchdog_us) > 0)
        server->watchdog_ns = (int64_t)watchdog_us * NS_PER_US / 3;

    /* The store comes first: a client that connects must not be dropped for the lack of one. */
    int r = arena_init(&server->arena, ARENA_FRAME_BYTES) < 0 ? fail_memory(error) : 0;
    r = r ?: make_loop(server, error);
    struct path db = config->db;
    if (r == 0 && server->has_own_store)
        r = personal_store(&db, error);
    r = r ?: keeper_open(&server->keeper, db.text, config->limits, config->group, error);
    r = r ?: doors_open(&server->doors, server, error);
    if (r == 0)
        apply_config(server);
    return r;
}

void server_close(struct server *server)
{
    /* A second signal must not cut this short, once its handler has gone. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    while (server->connections)
        connection_free(server->connections);
    keeper_close(&server->keeper);
    doors_close(&server->doors);
    for (size_t i = 0; i < ARRAY_LENGTH(server->signals); i++)
        if (server->signals[i])
            event_free(server->signals[i]);
    if (server->alarm)
        event_free(server->alarm);
    if (server->base)
        event_base_free(server->base);
    quotas_deinit(&server->quotas);
    arena_deinit(&server->arena);
}
