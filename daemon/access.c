#include "daemon/access.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static void read_small_file(const char *path, char *text, size_t capacity)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);
    text[MAX(size, 0)] = '\0';
}

struct access access_new(gid_t group, bool personal)
{
    /* Where every uid is mapped, the overflow uid is just the user nobody. */
    char map[128], overflow[16];
    read_small_file("/proc/self/uid_map", map, sizeof map);
    read_small_file("/proc/sys/kernel/overflowuid", overflow, sizeof overflow);
    int64_t unmapped_uid = *overflow ? strtol(overflow, NULL, 10) : 65534;
    return (struct access){group, personal, strstr(map, " 4294967295") ? -1 : unmapped_uid};
}

bool access_admits(const struct access *access, const struct ucred *peer)
{
    return !access->personal || (peer->uid == geteuid() && peer->uid != access->unmapped_uid);
}

static bool is_in_group(int fd, const struct ucred *peer, gid_t group)
{
    if (peer->gid == group)
        return true;
    socklen_t size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return false;
    AUTO(free) gid_t *groups = malloc(size);
    if (!groups || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return false;
}

struct viewer access_viewer(const struct access *access, int fd, const struct ucred *peer)
{
    if (peer->uid == access->unmapped_uid)
        return (struct viewer){.uid = -1};
    return (struct viewer){peer->uid,
                           peer->uid == 0 || peer->uid == geteuid() ||
                               (access->group != NO_GROUP && is_in_group(fd, peer, access->group))};
}
