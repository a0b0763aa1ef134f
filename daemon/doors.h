/* The daemon's sockets: it makes them, keeps them in place, and accepts their callers. */
#pragma once

#include "daemon/socket.h"

struct server;

struct door {
    struct doors *doors;
    struct listening listening;
    struct event *accepting; /* NULL if there is no such socket */
};

/* Starts zeroed. */
struct doors {
    struct server *server;
    struct door all[N_SOCKETS];
    bool has_own_socket; /* the user's, which it makes again if it is removed */
    int64_t check_ns;
};

/* Call doors_close() whether or not it succeeds. */
int doors_open(struct doors *doors, struct server *server, struct error *error);
void doors_close(struct doors *doors);

/* They stop accepting when descriptors or memory run out, until this. */
void doors_resume(struct doors *doors);

/* Makes the user's own socket again if it is gone. Returns when it next looks, or INT64_MAX. */
int64_t doors_check(struct doors *doors, int64_t now_ns);

/* Accepts those who are waiting, and nobody after them. */
void doors_shut(struct doors *doors);
