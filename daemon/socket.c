#include "daemon/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/cleanup.h"

static int inherit(struct listening *listening, int fd, struct error *error)
{
    if (listening->inherited || sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) <= 0)
        return fail(error, -EINVAL,
                    "socket activation must pass one listening Unix stream socket, and may pass a "
                    "second with FileDescriptorName=record");
    listening->fd = fd;
    listening->inherited = true;
    socklen_t size = sizeof listening->endpoint.address;
    getsockname(fd, (struct sockaddr *)&listening->endpoint.address, &size);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return 0;
}

int listening_inherit(struct listening sockets[static N_SOCKETS], struct error *error)
{
    AUTO(free) char **names = NULL;
    int count = sd_listen_fds_with_names(true, &names), r = 0;
    if (count < 0)
        return fail(error, count, "cannot take the sockets of systemd: %s", strerror(-count));
    for (int i = 0; i < count; i++) {
        enum socket_id id = strcmp(names[i], "record") == 0 ? SOCKET_RECORD : SOCKET_MAIN;
        r = r ?: inherit(&sockets[id], SD_LISTEN_FDS_START + i, error);
        free(names[i]);
    }
    return r;
}

/* A socket that is mounted into containers has a directory of its own. */
static void make_directory(const char *path, bool personal)
{
    struct path directory;
    mode_t mask = umask(0);
    if (path_parent(&directory, path) == 0)
        mkdir(directory.text, personal ? 0700 : 0755);
    umask(mask);
}

/* The lock settles a race between two daemons. A socket of systemd's has none, but it answers. */
static int claim_path(struct listening *listening, const char *path, struct error *error)
{
    struct path lock;
    path_format(&lock, "%s.lock", path);
    listening->lock_fd = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (listening->lock_fd < 0)
        return fail(error, -errno, "cannot create %s: %s", lock.text, strerror(errno));

    bool locked = flock(listening->lock_fd, LOCK_EX | LOCK_NB) == 0;
    AUTO(close) int answer = locked ? endpoint_connect(&listening->endpoint, 0, 0) : -EAGAIN;
    if (answer >= 0 || answer == -EAGAIN)
        return fail(error, -EADDRINUSE, "another daemon is already listening on %s", path);

    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return fail(error, -EEXIST, "%s is in the way, and is not a socket", path);
    unlink(path);
    return 0;
}

int listening_open(struct listening *listening, const char *path, bool personal,
                   struct error *error)
{
    *listening = NOT_LISTENING;
    const struct sockaddr_un *address = &listening->endpoint.address;
    if (endpoint_at(&listening->endpoint, path) < 0)
        return fail(error, -ENAMETOOLONG, "a socket's path holds at most %zu bytes: %.200s",
                    sizeof address->sun_path - 1, path);
    make_directory(address->sun_path, personal);
    int r = claim_path(listening, address->sun_path, error);
    if (r < 0)
        return r;

    AUTO(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    mode_t mask = umask(personal ? 0177 : 0111);
    r = bind(fd, (const struct sockaddr *)address, sizeof *address);
    umask(mask);
    struct stat status;
    if (r < 0 || listen(fd, SOMAXCONN) < 0 || stat(address->sun_path, &status) < 0)
        return fail(error, -errno, "cannot listen on %s: %s", path, strerror(errno));
    listening->fd = take_fd(&fd);
    listening->inode = status.st_ino;
    return 0;
}

bool listening_is_in_place(const struct listening *listening)
{
    struct stat status;
    return stat(listening->endpoint.address.sun_path, &status) == 0 &&
           status.st_ino == listening->inode;
}

void listening_withdraw(struct listening *listening)
{
    if (listening->fd < 0 || listening->inherited)
        return;
    if (listening_is_in_place(listening))
        unlink(listening->endpoint.address.sun_path);
    shutdown(listening->fd, SHUT_RD);
}

void listening_close(struct listening *listening)
{
    listening_withdraw(listening);
    close_at(&listening->fd);
    close_at(&listening->lock_fd);
}
