#include "proto/moves.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"

static socklen_t address_of(const char *made_up, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "xlact-run-%.64s", made_up);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

void moves_tell(const char *made_up, const struct run_id *id)
{
    struct sockaddr_un address;
    socklen_t size = address_of(made_up, &address);
    AUTO(close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        sendto(fd, id->text, strlen(id->text), MSG_NOSIGNAL, (struct sockaddr *)&address, size);
}

int moves_listen(const char *made_up)
{
    struct sockaddr_un address;
    socklen_t size = address_of(made_up, &address);
    AUTO(close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, size) < 0)
        return -1;
    return take_fd(&fd);
}

/* Anyone can write to an abstract socket. With room for credentials alone, no descriptor comes. */
bool moves_receive(int fd, struct run_id *id)
{
    *id = (struct run_id){0};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_iov = &(struct iovec){id->text, NAME_MAX_BYTES},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const struct cmsghdr *header = recvmsg(fd, &message, 0) > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!header || header->cmsg_type != SCM_CREDENTIALS)
        return false;
    struct ucred sender;
    memcpy(&sender, CMSG_DATA(header), sizeof sender);
    return sender.uid == getuid() && *id->text;
}
