/* Who is calling, and what they may see. Only the kernel is asked; no frame has a say. */
#pragma once

#include <sys/socket.h>

#include "storage/store.h"

struct access {
    gid_t group;          /* whose members see all, or NO_GROUP */
    bool personal;        /* only the daemon's own user may connect */
    int64_t unmapped_uid; /* what everyone outside the daemon's user namespace appears as, or -1 */
};

struct access access_new(gid_t group, bool personal);

bool access_admits(const struct access *access, const struct ucred *peer);

struct viewer access_viewer(const struct access *access, int fd, const struct ucred *peer);
