/*
 * The daemon's one thread. Each time libevent has said what is ready, it goes one round: read
 * producers, commit, acknowledge, serve queries and listeners, trim the store. So it commits as
 * soon as input runs out, in larger batches under load, and nobody is told of what is not yet
 * stored.
 */
#pragma once

#include "daemon/access.h"
#include "daemon/config.h"
#include "daemon/connection.h"
#include "daemon/doors.h"
#include "daemon/home.h"
#include "proto/arena.h"

struct server {
    const struct invocation *invocation;
    struct config config;
    struct error config_problem; /* why the last reload was refused; empty if it was not */

    struct event_base *base;
    struct event *alarm, *signals[3];
    struct doors doors;
    struct access access;
    struct quotas quotas;
    struct keeper keeper;
    struct arena arena;
    char host[HOST_NAME_MAX + 1];

    struct connection *connections, *awaiting;
    uint64_t last_serial;
    struct lane lanes[LANE_COUNT];

    bool has_own_store; /* the user's, in their home */
    struct home home;

    bool needs_pulse; /* even if nothing else happens */
    bool anyone_starved, rested;
    int64_t started_ns, worked_ns, pulsed_ns, fed_ns;
    int64_t idle_exit_ns, watchdog_ns;
    int64_t linger_until_ns; /* after the SIGTERM that ends a batch job; else 0 */
    int64_t stop_by_ns;      /* 0 until it is told to stop */
};

/* `invocation` is borrowed, for SIGHUP. Call server_close() whether or not it succeeds. */
int server_open(struct server *server, const struct config *config,
                const struct invocation *invocation, struct error *error);
void server_close(struct server *server);

/* Until SIGTERM or SIGINT. Fails if it could not store all that it had received by then. */
int server_run(struct server *server, struct error *error);

/* One round, which does not wait. Returns whether any connection had a turn. */
bool server_round(struct server *server);
