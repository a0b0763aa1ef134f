/* The command's connection to a daemon. No wait is without a bound, unless it is asked for. */
#pragma once

#include "base/error.h"
#include "proto/arena.h"
#include "proto/endpoint.h"

enum {
    REMOTE_PATIENCE_MS = 10000,
};

/* One daemon, and at most one connection to it at a time. */
struct remote {
    const char *socket_path; /* from --socket; may be NULL */
    int patience_ms;         /* with silence; -1 is for ever */
    int start_ms;            /* the same with a personal daemon that it has started */
    bool starts_none;        /* for those who only look on */
    bool found;              /* then `endpoint` is the daemon of every later connection */
    struct endpoint endpoint;
    bool delivered;                /* the spool has been looked at */
    bool records_only;             /* the daemon has refused a request for that reason */
    Wire__Refusal__Reason refusal; /* the last */

    int fd;
    bool unused; /* nothing has been sent on it */
    uint8_t *buffer;
    size_t start, end, capacity;
    struct arena arena;
};

#define REMOTE_INIT ((struct remote){.patience_ms = REMOTE_PATIENCE_MS, .start_ms = 5000, .fd = -1})

void remote_deinit(struct remote *remote);

#define AUTO_REMOTE __attribute__((cleanup(remote_deinit)))

/* Ends any earlier connection that was used. Starts the personal daemon if that is the one and it
 * is not there. */
int remote_connect(struct remote *remote, struct error *error);

int remote_send(struct remote *remote, struct bytes bytes, struct error *error);

/* Connects, and sends a hello that has its role filled in. */
int remote_ask(struct remote *remote, Wire__Hello *hello, struct error *error);

/* Whether remote_read() would return without waiting. */
bool remote_has_reply(const struct remote *remote);

/*
 * The next reply, which holds until the next call. Returns 1, or 0 for Done. A refusal gives
 * -EBADMSG (malformed), -ESTALE (another store) or -EREMOTEIO, a lost connection -ECONNRESET,
 * silence -ETIMEDOUT, and a signal that has a handler -EINTR.
 */
int remote_read(struct remote *remote, const Wire__Reply **reply, struct error *error);

/* Reads up to Done. */
int remote_finish(struct remote *remote, struct error *error);

/* Returns when the daemon has committed all that it had received. */
int remote_sync(struct remote *remote, struct error *error);

/* The status holds until the remote's next use. */
int remote_status(struct remote *remote, const Wire__Status **status, struct error *error);
