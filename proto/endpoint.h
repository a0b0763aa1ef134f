/* Finding a daemon and connecting to it: the same rules for the library and the command. */
#pragma once

#include <stdbool.h>
#include <sys/un.h>

#include "base/dirs.h"

#define ENDPOINT_NAME "xlact.sock"
#define ENDPOINT_SYSTEM_PATH "/run/xlact/" ENDPOINT_NAME

/*
 * A link beside the personal store to the socket of the daemon that has it. A login, a cron job and
 * a batch job may each have another runtime directory, yet they have one store between them.
 */
int endpoint_signpost(struct path *path);

enum {
    ENDPOINT_CANDIDATES_MAX = 2,
};

struct endpoint {
    struct sockaddr_un address; /* canonical, if that fits */
    bool named;                 /* by --socket or XLACT_SOCKET */
    bool personal;              /* then only the caller's own daemon may answer */
};

/* Returns 0 or -ENAMETOOLONG. */
int endpoint_at(struct endpoint *endpoint, const char *path);
int endpoint_personal(struct endpoint *endpoint);

/* Moves the endpoint to where the signpost now leads, if that is anywhere. */
int endpoint_follow(struct endpoint *endpoint, const char *signpost);

/*
 * The sockets to try, in order: `named`, else $XLACT_SOCKET, else the system's and the user's own.
 * Returns how many, or -ENAMETOOLONG.
 */
int endpoint_candidates(const char *named, struct endpoint found[static ENDPOINT_CANDIDATES_MAX]);

/*
 * Returns a non-blocking, close-on-exec socket numbered `lowest_fd` or above where that is
 * possible, or -errno: -EAGAIN if the daemon's backlog stays full for `timeout_ms`, and -EPERM if a
 * stranger answers at the personal socket.
 */
int endpoint_connect(const struct endpoint *endpoint, int timeout_ms, int lowest_fd);

/* Renumbers `fd` to `lowest_fd` or above, if the descriptor limit allows, and returns it. */
int endpoint_lift_fd(int fd, int lowest_fd);

/* Where the caller's jobs on this host leave events for this daemon when it is away. */
int endpoint_spool(const struct endpoint *endpoint, const char *state_directory, struct path *path);

#define SPOOL_DIRECTORY "spool"
#define SPOOL_SUFFIX ".frames"

/* Whether a file in a spool is whole, and waits to be delivered. */
bool endpoint_is_spool_file(const char *name);
