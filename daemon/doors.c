#include "daemon/doors.h"

#include <event2/event.h>

#include "base/clock.h"
#include "daemon/personal.h"
#include "daemon/server.h"

enum {
    ACCEPTS_PER_ROUND = 64,
};

#define CHECK_NS NS_PER_S

#define FOR_EACH_DOOR(door, doors)                                                  \
    for (struct door *door = (doors)->all; door < (doors)->all + N_SOCKETS; door++) \
        if (door->accepting)

/* Returns false once the backlog is empty, or no more can be accepted. */
static bool accept_one(struct door *door)
{
    struct server *server = door->doors->server;
    int fd = accept4(door->listening.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        connection_accept(server, fd, door == &door->doors->all[SOCKET_RECORD]);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
        /* The socket stays readable, so the loop would spin. The next pulse listens again. */
        event_del(door->accepting);
        server->needs_pulse = true;
    }
    return fd >= 0;
}

static void on_connect(evutil_socket_t fd, short what, void *door)
{
    for (int i = 0; i < ACCEPTS_PER_ROUND && accept_one(door);)
        i++;
}

static void close_door(struct door *door)
{
    if (!door->accepting)
        return;
    event_free(TAKE(door->accepting));
    listening_close(&door->listening);
}

/* Takes over `fresh`, and makes it first unless it is inherited. */
static int open_door(struct doors *doors, enum socket_id id, struct listening fresh,
                     struct error *error)
{
    struct server *server = doors->server;
    struct door *door = &doors->all[id];
    const struct config *config = &server->config;
    const char *path = id == SOCKET_MAIN ? config->socket.text : config->record_socket.text;
    bool own = !*path && id == SOCKET_MAIN;
    int r = fresh.inherited ? 0
            : own           ? personal_listen(&fresh, error)
                            : listening_open(&fresh, path, server->access.personal, error);
    struct event *accepting =
        r < 0 ? NULL : event_new(server->base, fresh.fd, EV_READ | EV_PERSIST, on_connect, door);
    if (!accepting) {
        listening_close(&fresh);
        return r ?: fail_memory(error);
    }
    close_door(door);
    *door = (struct door){doors, fresh, accepting};

    const char *address = fresh.endpoint.address.sun_path;
    if (own)
        personal_put_up_signpost(address);
    if (id == SOCKET_MAIN) {
        doors->has_own_socket = own && !fresh.inherited;
        journal_say(LOG_INFO, "listening on %s, storing in %s", address,
                    server->keeper.store.path.text);
    } else {
        journal_say(LOG_INFO, "listening on %s, for recording only", address);
    }
    return event_add(accepting, NULL) == 0 ? 0 : fail_memory(error);
}

/* The main one comes last, so that whoever waits for it finds both. */
int doors_open(struct doors *doors, struct server *server, struct error *error)
{
    doors->server = server;
    struct listening sockets[N_SOCKETS] = {NOT_LISTENING, NOT_LISTENING};
    int r = listening_inherit(sockets, error);
    if (r == 0 && (sockets[SOCKET_RECORD].inherited || *server->config.record_socket.text))
        r = open_door(doors, SOCKET_RECORD, sockets[SOCKET_RECORD], error);
    return r ?: open_door(doors, SOCKET_MAIN, sockets[SOCKET_MAIN], error);
}

void doors_close(struct doors *doors)
{
    FOR_EACH_DOOR(door, doors)
        close_door(door);
}

void doors_resume(struct doors *doors)
{
    FOR_EACH_DOOR(door, doors)
        event_add(door->accepting, NULL);
}

/* The runtime directory is removed at logout, while jobs and the hold on the store last. */
int64_t doors_check(struct doors *doors, int64_t now_ns)
{
    if (!doors->has_own_socket)
        return INT64_MAX;
    if (now_ns < doors->check_ns)
        return doors->check_ns;

    struct listening *listening = &doors->all[SOCKET_MAIN].listening;
    if (!listening_is_in_place(listening)) {
        struct error error;
        close_at(&listening->lock_fd);
        if (open_door(doors, SOCKET_MAIN, NOT_LISTENING, &error) < 0 &&
            log_allows(&doors->server->keeper.log))
            journal_say(LOG_ERR, "the socket was removed: %s", error.text);
    }
    return doors->check_ns = now_ns + CHECK_NS;
}

void doors_shut(struct doors *doors)
{
    FOR_EACH_DOOR(door, doors) {
        listening_withdraw(&door->listening);
        for (int i = 0; i <= SOMAXCONN && accept_one(door);)
            i++;
        event_del(door->accepting);
    }
}
