#include "client/lib/uplink.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "proto/arena.h"

int uplink_open(struct uplink *link, struct settings *settings, int timeout_ms)
{
    const struct endpoint *expected = settings->expected;
    int fd = -ENOTCONN;
    for (int i = 0; i < settings->n_endpoints; i++) {
        const struct endpoint *endpoint = &settings->endpoints[i];
        if (expected && endpoint != expected)
            continue;
        struct endpoint now = *endpoint;
        if (now.personal)
            endpoint_follow(&now, settings->signpost.text);
        fd = endpoint_connect(&now, timeout_ms, descriptor_floor());
        if (fd >= 0 || fd == -EAGAIN) {
            settings->expected = endpoint;
            break;
        }
    }
    link->socket = descriptor_of(fd);
    link->n_received = 0;
    return uplink_is_open(link) ? 0 : -ENOTCONN;
}

void uplink_close(struct uplink *link)
{
    descriptor_close(&link->socket);
}

static ssize_t send_message(struct uplink *link, const struct msghdr *message)
{
    ssize_t sent = sendmsg(descriptor_check(&link->socket), message, MSG_NOSIGNAL | MSG_DONTWAIT);
    return sent >= 0 ? sent : errno == EAGAIN ? 0 : -errno;
}

int uplink_greet(struct uplink *link, struct bytes hello, int memfd)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof memfd)];
    } control = {.space = ""};
    control.header.cmsg_len = CMSG_LEN(sizeof memfd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &memfd, sizeof memfd);

    struct iovec span = {(void *)hello.data, hello.size};
    struct msghdr message = {.msg_iov = &span,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    /* The kernel limits a user's descriptors in flight. Recording matters more than rescue. */
    ssize_t sent = memfd >= 0 ? send_message(link, &message) : -EBADF;
    if (sent < 0)
        sent = uplink_send(link, &span, 1);
    return sent == (ssize_t)hello.size ? 0 : -ENOTCONN;
}

ssize_t uplink_send(struct uplink *link, struct iovec *spans, size_t count)
{
    return send_message(link, &(struct msghdr){.msg_iov = spans, .msg_iovlen = count});
}

void uplink_wait(struct uplink *link, bool for_room, int timeout_ms)
{
    struct pollfd wanted = {.fd = link->socket.fd, .events = for_room ? POLLIN | POLLOUT : POLLIN};
    poll(&wanted, 1, timeout_ms);
}

int uplink_receive(struct uplink *link, uint64_t *acked_seq)
{
    ssize_t size = recv(descriptor_check(&link->socket), link->received + link->n_received,
                        sizeof link->received - link->n_received, MSG_DONTWAIT);
    if (size <= 0)
        return size < 0 && errno == EAGAIN ? 0 : -ECONNRESET;

    uint64_t scratch[512];
    struct arena arena = {.memory = (uint8_t *)scratch, .capacity = sizeof scratch};
    struct bytes rest = {link->received, link->n_received + (size_t)size};
    int acks = 0;
    for (size_t whole; (whole = frame_whole(rest)); rest.data += whole, rest.size -= whole) {
        const Wire__Reply *reply =
            arena_unpack(&arena, &wire__reply__descriptor, (struct bytes){rest.data, whole});
        if (reply && reply->body_case == WIRE__REPLY__BODY_ACK) {
            acks++;
            if (reply->ack->next_seq > *acked_seq)
                *acked_seq = reply->ack->next_seq;
        }
    }
    memmove(link->received, rest.data, rest.size);
    link->n_received = rest.size;
    return acks;
}
