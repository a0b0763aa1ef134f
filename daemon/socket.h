/* A listening socket: inherited from systemd, or made here by the only daemon to use its path. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "proto/endpoint.h"

struct listening {
    int fd, lock_fd;
    struct endpoint endpoint;
    ino_t inode;    /* of its file */
    bool inherited; /* then it is systemd's, and outlives the daemon */
};

enum socket_id {
    SOCKET_MAIN,
    SOCKET_RECORD, /* whose callers may only record */
    N_SOCKETS
};

#define NOT_LISTENING ((struct listening){.fd = -1, .lock_fd = -1})

/* Takes those that systemd passed. Call listening_close() even after either of these fails. */
int listening_inherit(struct listening sockets[static N_SOCKETS], struct error *error);
int listening_open(struct listening *listening, const char *path, bool personal,
                   struct error *error);

/* Whether its path still leads to it. */
bool listening_is_in_place(const struct listening *listening);

/* Lets no more clients find it, unless it is inherited. Those in its backlog can be accepted. */
void listening_withdraw(struct listening *listening);

void listening_close(struct listening *listening);
