/* The listening socket: inherited from systemd, or made here by the only daemon to use its path. */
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

/* `path` is used only if no socket was inherited. Call listening_close() even after a failure. */
int listening_open(struct listening *listening, const char *path, bool personal,
                   struct error *error);

/* Whether its path still leads to it. */
bool listening_is_in_place(const struct listening *listening);

/* Lets no more clients find it, unless it is inherited. Those in its backlog can be accepted. */
void listening_withdraw(struct listening *listening);

void listening_close(struct listening *listening);
