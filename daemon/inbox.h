/*
 * Cuts a connection's input into frames. It looks at the bytes before it takes them, and takes only
 * whole frames, so they are decoded in one shared buffer. Only a frame that has not all come gets
 * memory of its own, and while its user has no room for that, it stays in the socket.
 */
#pragma once

#include "daemon/connection.h"
#include "daemon/rescue.h"

enum inbox_state {
    INBOX_MORE,
    INBOX_WAITING, /* the connection gets a turn when there is more, or room for it */
    INBOX_ENDED,
};

struct inbox_reader {
    struct rescue *rescue; /* read in place of the socket, unless NULL */
    bool hello;            /* one small frame, which may bring a descriptor */

    /* The frame has its header, and is borrowed for the call. Returns 0 or -errno. */
    int (*on_frame)(struct connection *connection, struct bytes frame, struct error *error);
};

/* Reads once. Returns a state, or the error of the stream, of a frame's size or of on_frame. */
int inbox_read(struct connection *connection, const struct inbox_reader *reader,
               struct error *error);

/* Discards a partial frame. */
void inbox_clear(struct connection *connection);
