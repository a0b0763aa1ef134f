#include "proto/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/hash.h"

int endpoint_at(struct endpoint *endpoint, const char *path)
{
    *endpoint = (struct endpoint){.address.sun_family = AF_UNIX};
    struct path canonical;
    if (path_canonical(&canonical, path) == 0 &&
        strlen(canonical.text) < sizeof endpoint->address.sun_path)
        path = canonical.text;
    if (strlen(path) >= sizeof endpoint->address.sun_path)
        return -ENAMETOOLONG;
    memcpy(endpoint->address.sun_path, path, strlen(path) + 1);
    return 0;
}

int endpoint_signpost(struct path *path)
{
    return dirs_host_file(path, ".sock");
}

int endpoint_follow(struct endpoint *endpoint, const char *signpost)
{
    struct path socket, directory;
    struct endpoint found;
    if (!realpath(signpost, socket.text) || path_parent(&directory, socket.text) < 0 ||
        !dirs_is_private(directory.text) || endpoint_at(&found, socket.text) < 0)
        return -ENOENT;
    endpoint->address = found.address;
    return 0;
}

int endpoint_personal(struct endpoint *endpoint)
{
    struct path path;
    *endpoint = (struct endpoint){0};
    int r = endpoint_signpost(&path) ?: endpoint_follow(endpoint, path.text);
    if (r < 0)
        r = dirs_runtime(&path) ?: path_format(&path, "%s/" ENDPOINT_NAME, path.text)
                ?: endpoint_at(endpoint, path.text);
    endpoint->personal = true;
    return r;
}

int endpoint_candidates(const char *named, struct endpoint found[static ENDPOINT_CANDIDATES_MAX])
{
    bool has_personal = endpoint_personal(&found[1]) == 0;
    named = named ?: secure_getenv("XLACT_SOCKET");
    if (!named || !*named) {
        endpoint_at(&found[0], ENDPOINT_SYSTEM_PATH);
        return has_personal ? 2 : 1;
    }

    struct path signpost;
    if (has_personal && endpoint_signpost(&signpost) == 0 && strcmp(named, signpost.text) == 0)
        named = found[1].address.sun_path;
    int r = endpoint_at(&found[0], named);
    if (r < 0)
        return r;
    /* `xlact run` names the personal socket to its job, which must stay as wary of it. */
    found[0].named = true;
    found[0].personal =
        has_personal && strcmp(found[0].address.sun_path, found[1].address.sun_path) == 0;
    return 1;
}

int endpoint_lift_fd(int fd, int lowest_fd)
{
    int lifted = fd >= 0 && fd < lowest_fd ? fcntl(fd, F_DUPFD_CLOEXEC, lowest_fd) : -1;
    if (lifted < 0)
        return fd;
    close(fd);
    return lifted;
}

static bool answered_by_caller(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int endpoint_connect(const struct endpoint *endpoint, int timeout_ms, int lowest_fd)
{
    /* Waiting for a daemon that is not there then borrows no descriptor from the host. */
    if (faccessat(AT_FDCWD, endpoint->address.sun_path, F_OK, AT_EACCESS) < 0)
        return -errno;

    int type = SOCK_STREAM | SOCK_CLOEXEC | (timeout_ms > 0 ? 0 : SOCK_NONBLOCK);
    AUTO(close) int fd = endpoint_lift_fd(socket(AF_UNIX, type, 0), lowest_fd);
    if (fd < 0)
        return -errno;

    /* Only a blocking connect holds a place in the queue of a full backlog. */
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    if (timeout_ms > 0)
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(fd, (const struct sockaddr *)&endpoint->address, sizeof endpoint->address) < 0)
        return -errno;
    if (timeout_ms > 0)
        fcntl(fd, F_SETFL, O_NONBLOCK);

    if (endpoint->personal && !answered_by_caller(fd))
        return -EPERM;
    return take_fd(&fd);
}

int endpoint_spool(const struct endpoint *endpoint, const char *state_directory, struct path *path)
{
    /* The personal socket moves with $TMPDIR, as it does between batch jobs; its store stays. */
    const char *socket = endpoint->personal ? "" : endpoint->address.sun_path;
    return path_format(path, "%s/" SPOOL_DIRECTORY "/%s-%016" PRIx64, state_directory,
                       dirs_host_tag().text, (uint64_t)XXH3_64bits(socket, strlen(socket)));
}

bool endpoint_is_spool_file(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, SPOOL_SUFFIX) == 0;
}
