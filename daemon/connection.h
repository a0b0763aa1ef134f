/*
 * One client. libevent only says that its socket is ready, which queues it for a turn; its role
 * does the rest. The server frees a connection once it has been ended and its replies are out,
 * never inside a call that the role made.
 */
#pragma once

#include <sys/socket.h>

#include "daemon/quota.h"
#include "proto/frame.h"
#include "storage/store.h"

struct connection;

/* Only take_turn is required. */
struct role {
    enum lane_id lane;
    void (*take_turn)(struct connection *connection, int64_t deadline_ns);
    void (*settle)(struct connection *connection); /* after connection_await_commit() */
    void (*pulse)(struct connection *connection);  /* now and then, while the daemon is busy */
    void (*release)(
        struct connection *connection); /* what `state` holds; `state` itself is freed */
};

/* A frame that has not all come. */
struct inbox {
    uint8_t header[FRAME_HEADER_BYTES];
    uint8_t *frame; /* charged to the user */
    size_t filled;
};

struct connection {
    UT_hash_handle hh;
    uint64_t serial;
    struct server *server;
    struct user *user;
    struct ucred peer;
    struct viewer viewer;
    int fd, passed_fd;
    struct event *readable, *writable;

    const struct role *role;
    void *state;
    enum quota_kind charged_as; /* beside being a connection */
    struct task task;
    struct connection *prev_awaiting, *next_awaiting;

    struct inbox inbox;
    uint64_t received_bytes;
    struct evbuffer *outbox;
    size_t outbox_charged;

    int64_t opened_ns, replied_ns;
    int64_t holding_since_ns; /* when its charged bytes were last none */
    bool starved;             /* it waits for its user to have room for more bytes */
    bool deaf;                /* the peer takes no replies, though there may be more to read */
    bool cut_short;           /* the daemon, not the peer, ended its input */
};

/* Takes over `fd`, and refuses it at once if its user may not have another. */
void connection_accept(struct server *server, int fd, bool records_only);
void connection_free(struct connection *connection);

static inline bool connection_records_only(const struct connection *connection)
{
    return connection->user->caller.records_only;
}

/* Releases the role that it has. */
void connection_become(struct connection *connection, const struct role *role, void *state);

/* Asks for a turn. */
void connection_queue(struct connection *connection);

/* Asks for one call of settle, when all that was read has been committed or that has failed. */
void connection_await_commit(struct connection *connection);

/* Whether its user may hold `size` more bytes. If not, it gets a turn when that may have changed.
 */
bool connection_may_hold(struct connection *connection, size_t size);

/* Room in the outbox for a frame, or NULL; then where the frame that was written there ends. */
uint8_t *connection_reserve(struct connection *connection, size_t size);
void connection_put(struct connection *connection, uint8_t *frame, const uint8_t *end);

void connection_reply(struct connection *connection, Wire__Reply__BodyCase body,
                      const ProtobufCMessage *message);
size_t connection_unsent_bytes(const struct connection *connection);

/* Sends what the socket takes. If that is not all, the connection gets a turn when it takes more.
 */
void connection_flush(struct connection *connection);

/* A pulse for requests, so that their clients can tell a busy daemon from a frozen one. */
void connection_show_life(struct connection *connection);

/* Each ends the connection. Only the last is logged and counted against the peer. */
void connection_finish(struct connection *connection);
void connection_refuse(struct connection *connection, Wire__Refusal__Reason reason,
                       const char *message);
void connection_refuse_malformed(struct connection *connection, const char *message);

/* For one that is past a quota. Returns -EDQUOT. */
int connection_count_refusal(struct connection *connection, const struct error *why);

void connection_log(struct connection *connection, const char *what, const char *why);
