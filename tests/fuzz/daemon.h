/* A real daemon in the fuzzer's own process, run a round at a time. */
#pragma once

#include <signal.h>
#include <sys/socket.h>

#include "daemon/server.h"
#include "tests/fuzz/fuzz.h"

static inline struct server *the_server(void)
{
    static struct server server;
    if (!server.base) {
        static const struct config config = {.socket = {"fuzz.sock"},
                                             .db = {"fuzz.db"},
                                             .limits.max_size_bytes = 4 << 20,
                                             .group = NO_GROUP};
        struct error error;
        signal(SIGPIPE, SIG_IGN);
        REQUIRE(server_open(&server, &config, NULL, &error) == 0);
        signal(SIGTERM, SIG_DFL);
        signal(SIGINT, SIG_DFL);
        signal(SIGHUP, SIG_DFL);
    }
    return &server;
}

/* One whole connection, with `passed_fd` unless that is -1. Whatever it says, all stays well. */
static inline void converse(struct bytes bytes, int passed_fd)
{
    struct server *server = the_server();
    int pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    send(pair[0], bytes.data, bytes.size, 0);
    close(pair[0]);
    connection_accept(server, pair[1], false);
    server->connections->passed_fd = passed_fd;

    /* No event loop says when the socket is ready, so it is always tried. */
    for (int rounds = 0; server->connections; rounds++) {
        REQUIRE(rounds < 100000);
        connection_queue(server->connections);
        server_round(server);
    }
    REQUIRE(keeper_is_well(&server->keeper) && !*server->keeper.store.set_aside.text);
    for (size_t kind = 0; kind < ARRAY_LENGTH(server->quotas.held); kind++)
        REQUIRE(server->quotas.held[kind] == 0);
}
