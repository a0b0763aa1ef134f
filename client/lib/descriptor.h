/*
 * A descriptor held inside someone else's process, which may close it and reuse the number. Ours
 * are kept far from the low numbers that are reused first, and are known again by their inode
 * before each use. The library also never calls write() on one: send() fails on a file or a pipe.
 */
#pragma once

#include <sys/types.h>

struct descriptor {
    int fd; /* -1 for none */
    dev_t device;
    ino_t inode;
};

#define DESCRIPTOR_NONE ((struct descriptor){.fd = -1})

/* The lowest number that the library would like a descriptor to have. */
int descriptor_floor(void);

/* Takes over `fd`, which may be negative for none. */
struct descriptor descriptor_of(int fd);

/* The number if it is still ours, else -1. */
int descriptor_check(const struct descriptor *descriptor);

/* Closes it if it is still ours. Safe in the child of a fork. */
void descriptor_close(struct descriptor *descriptor);
