#include "daemon/inbox.h"

#include <errno.h>

#include "base/clock.h"
#include "daemon/server.h"

enum {
    READ_BYTES = 64 << 10,
};

/* With room for a single descriptor, the kernel closes any others. */
static ssize_t receive_with_fd(struct connection *connection, void *bytes, size_t size)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.space = ""};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t received = recvmsg(connection->fd, &message, MSG_CMSG_CLOEXEC);
    if (received > 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS) {
        memcpy(&connection->passed_fd, CMSG_DATA(&control.header), sizeof(int));
        if (!rescue_accepts(connection->passed_fd))
            close_at(&connection->passed_fd);
    }
    return received;
}

/* Returns a count, 0 at the end, or -errno. */
static ssize_t receive(struct connection *connection, const struct inbox_reader *reader,
                       void *bytes, size_t size, bool peek)
{
    if (reader->rescue)
        return rescue_read(reader->rescue, bytes, size, peek);
    ssize_t received = reader->hello && connection->passed_fd < 0
                           ? receive_with_fd(connection, bytes, size)
                           : recv(connection->fd, bytes, size, peek ? MSG_PEEK : 0);
    if (received < 0)
        return errno == EAGAIN || errno == ECONNRESET ? -errno : 0;
    connection->received_bytes += peek ? 0 : (uint64_t)received;
    return received;
}

/* A reset only says that the peer left replies unread. The next read gives the end, or more. */
static int state_after(ssize_t received, struct error *error)
{
    if (received > 0 || received == -ECONNRESET)
        return INBOX_MORE;
    if (received == 0 || received == -EAGAIN)
        return received == 0 ? INBOX_ENDED : INBOX_WAITING;
    return fail(error, (int)received, "the buffer changed while it was read");
}

void inbox_clear(struct connection *connection)
{
    struct inbox *inbox = &connection->inbox;
    if (inbox->frame)
        quota_add(&connection->server->quotas, connection->user, QUOTA_BYTES,
                  -(ssize_t)frame_size(inbox->header));
    free(inbox->frame);
    *inbox = (struct inbox){0};
}

static int begin_frame(struct connection *connection, size_t max_bytes, struct error *error)
{
    struct inbox *inbox = &connection->inbox;
    size_t size = frame_size(inbox->header);
    if (size - FRAME_HEADER_BYTES > max_bytes)
        return fail(error, -EBADMSG, "a frame of %zu bytes is over the limit of %zu",
                    size - FRAME_HEADER_BYTES, max_bytes);
    if (!connection_may_hold(connection, size))
        return INBOX_WAITING;
    inbox->frame = malloc(size);
    if (!inbox->frame)
        return fail_memory(error);
    memcpy(inbox->frame, inbox->header, FRAME_HEADER_BYTES);
    quota_add(&connection->server->quotas, connection->user, QUOTA_BYTES, (ssize_t)size);
    connection->holding_since_ns = monotonic_ns();
    return INBOX_MORE;
}

static int read_partial(struct connection *connection, const struct inbox_reader *reader,
                        struct error *error)
{
    struct inbox *inbox = &connection->inbox;
    if (!inbox->frame && inbox->filled == FRAME_HEADER_BYTES)
        return begin_frame(connection, reader->hello ? HELLO_MAX_BYTES : FRAME_MAX_BYTES, error);

    size_t size = inbox->frame ? frame_size(inbox->header) : FRAME_HEADER_BYTES;
    if (inbox->filled < size) {
        uint8_t *into = (inbox->frame ?: inbox->header) + inbox->filled;
        ssize_t received = receive(connection, reader, into, size - inbox->filled, false);
        inbox->filled += (size_t)MAX(received, 0);
        if (!inbox->frame || inbox->filled < size)
            return state_after(received, error);
    }

    /* Taken out first, because the handler may end the connection. */
    AUTO(free) uint8_t *frame = TAKE(inbox->frame);
    inbox->filled = 0;
    quota_add(&connection->server->quotas, connection->user, QUOTA_BYTES, -(ssize_t)size);
    return reader->on_frame(connection, (struct bytes){frame, size}, error) ?: INBOX_MORE;
}

int inbox_read(struct connection *connection, const struct inbox_reader *reader,
               struct error *error)
{
    if (reader->hello || connection->inbox.filled > 0)
        return read_partial(connection, reader, error);

    static uint8_t shared[READ_BYTES];
    ssize_t received = receive(connection, reader, shared, sizeof shared, true);
    if (received <= 0)
        return state_after(received, error);

    struct bytes rest = {shared, (size_t)received};
    for (size_t size; (size = frame_whole(rest)); rest.data += size, rest.size -= size) {
        int r = reader->on_frame(connection, (struct bytes){rest.data, size}, error);
        if (r < 0)
            return r;
    }
    if (rest.data == shared)
        return read_partial(connection, reader, error);

    /* A socket ends a read where a descriptor was passed, even a read of what was seen in one. */
    for (size_t left = (size_t)(rest.data - shared); left > 0; left -= (size_t)received) {
        received = receive(connection, reader, shared, left, false);
        if (received <= 0)
            return received == -ESTALE ? state_after(received, error) : INBOX_ENDED;
    }
    return INBOX_MORE;
}
