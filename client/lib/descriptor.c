#include "client/lib/descriptor.h"

#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <unistd.h>

int descriptor_floor(void)
{
    struct rlimit limit = {.rlim_cur = FD_SETSIZE};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)(limit.rlim_cur < FD_SETSIZE ? limit.rlim_cur : FD_SETSIZE) * 7 / 8;
}

struct descriptor descriptor_of(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return DESCRIPTOR_NONE;
    return (struct descriptor){fd, status.st_dev, status.st_ino};
}

int descriptor_check(const struct descriptor *descriptor)
{
    struct descriptor now = descriptor_of(descriptor->fd);
    return now.device == descriptor->device && now.inode == descriptor->inode ? now.fd : -1;
}

void descriptor_close(struct descriptor *descriptor)
{
    int fd = descriptor_check(descriptor);
    if (fd >= 0)
        close(fd);
    *descriptor = DESCRIPTOR_NONE;
}
