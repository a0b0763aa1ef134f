/*
 * The producer's socket. Nothing here waits, except where it takes a timeout. One thread at a time
 * uses a link: the first broadcast, then the sender.
 */
#pragma once

#include <sys/uio.h>

#include "client/lib/descriptor.h"
#include "client/lib/settings.h"

struct uplink {
    struct descriptor socket;
    size_t n_received;
    uint8_t received[1024];
};

/* Connects to the expected daemon, or else to the first that is there, which is then expected. */
int uplink_open(struct uplink *link, struct settings *settings, int timeout_ms);
void uplink_close(struct uplink *link);

static inline bool uplink_is_open(const struct uplink *link)
{
    return link->socket.fd >= 0;
}

/* Sends the first frame, and `memfd` with it unless that is -1. */
int uplink_greet(struct uplink *link, struct bytes hello, int memfd);

/* Returns how many bytes the socket took, or -errno. */
ssize_t uplink_send(struct uplink *link, struct iovec *spans, size_t count);

/* Waits for a reply, or with `for_room` also until more can be sent. */
void uplink_wait(struct uplink *link, bool for_room, int timeout_ms);

/* Reads the replies that have come, raising `acked_seq`. Returns how many were acks, or -errno. */
int uplink_receive(struct uplink *link, uint64_t *acked_seq);
