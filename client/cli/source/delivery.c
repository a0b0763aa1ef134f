/* Repeats are harmless, so two commands may deliver one file, and one may be killed at any point.
 */
#include "client/cli/source/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "client/cli/common/command.h"

static int send_file(struct remote *remote, const char *path, struct error *error)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT ? 0 : fail(error, -EBADMSG, "%s", strerror(errno));

    uint8_t bytes[64 << 10];
    int r = remote_connect(remote, error);
    remote->unused = false;
    for (ssize_t size; r == 0 && (size = read(fd, bytes, sizeof bytes));)
        r = size < 0 ? fail(error, -EBADMSG, "%s", strerror(errno))
                     : remote_send(remote, (struct bytes){bytes, (size_t)size}, error);
    if (r < 0)
        return r;
    shutdown(remote->fd, SHUT_WR);
    return remote_finish(remote, error);
}

static int deliver(struct remote *remote, const char *path, struct error *error)
{
    int r = send_file(remote, path, error);
    if (r == 0)
        unlink(path);
    if (r != -EBADMSG)
        return r;

    struct path aside;
    if (path_format(&aside, "%s.bad", path) == 0)
        rename(path, aside.text);
    error_format(error, "spooled events are damaged (%s); the file is kept as %s", error->text,
                 aside.text);
    say(error->text);
    return 0;
}

int delivery_make(struct remote *remote, struct error *error)
{
    int r = remote_connect(remote, error);
    struct path spool, file;
    if (r < 0 || remote->delivered)
        return r;
    remote->delivered = true;
    if (dirs_state(&spool) < 0 || !dirs_is_private(spool.text) ||
        endpoint_spool(&remote->endpoint, spool.text, &spool) < 0 || !dirs_is_private(spool.text))
        return r;

    AUTO(closedir) DIR *directory = opendir(spool.text);
    for (const struct dirent *entry; r == 0 && directory && (entry = readdir(directory));)
        if (endpoint_is_spool_file(entry->d_name) &&
            path_format(&file, "%s/%s", spool.text, entry->d_name) == 0)
            r = deliver(remote, file.text, error);
    if (r == 0 || r == -ETIMEDOUT)
        return r;

    error_format(error, "the events of finished jobs are still waiting in %s: %s", spool.text,
                 error->text);
    say(error->text);
    return 0;
}
