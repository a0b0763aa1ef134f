/* What xlact calls and glibc 2.28 lacks. manylinux.cmake puts this before every source. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* xlact does without these where the kernel refuses them. */
#define F_SEAL_FUTURE_WRITE 0x10
#define MADV_POPULATE_WRITE 23

static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* For a caller with one thread. The child does not mind closing the listing's descriptor again. */
static inline int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions,
                                                           int lowest_fd)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return errno;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= lowest_fd)
            posix_spawn_file_actions_addclose(actions, fd);
    }
    closedir(listing);
    return 0;
}

/* Likewise. The caller itself goes there for the moment of its next spawn. */
static const char *next_spawn_directory;

static inline int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t *actions,
                                                       const char *directory)
{
    next_spawn_directory = directory;
    return 0;
}

static inline int spawn_from_directory(pid_t *pid, const char *program,
                                       const posix_spawn_file_actions_t *actions,
                                       const posix_spawnattr_t *attributes, char *const *arguments,
                                       char *const *environment)
{
    int here = next_spawn_directory ? open(".", O_PATH | O_CLOEXEC) : -1;
    int error = here >= 0 && chdir(next_spawn_directory) < 0
                    ? errno
                    : posix_spawn(pid, program, actions, attributes, arguments, environment);
    if (here >= 0) {
        (void)!fchdir(here);
        close(here);
        next_spawn_directory = NULL;
    }
    return error;
}

#define posix_spawn spawn_from_directory
