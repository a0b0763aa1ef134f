#include "storage/files.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* The database comes last, so that a new one never meets the log of one half set aside. */
static const char *const suffixes[] = {"-wal", "-shm", ""};

static struct path beside(const char *path, const char *suffix)
{
    struct path joined = {""};
    path_format(&joined, "%s%s", path, suffix);
    return joined;
}

static int fail_on(struct error *error, const char *doing, const char *path)
{
    int cause = errno;
    return fail(error, -cause, "cannot %s %s: %s", doing, path, strerror(cause));
}

static struct host_tag lock_holder(int fd)
{
    struct host_tag holder = {""};
    if (pread(fd, holder.text, sizeof holder.text - 1, 0) <= 0)
        return dirs_host_tag();
    return holder;
}

int files_lock(const char *path, struct error *error)
{
    /* Private, since whoever can read a file can keep others from locking it. */
    struct path name = beside(path, ".lock");
    AUTO(close) int fd = open(name.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return fail_on(error, "create", name.text);
    if (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0) {
        if (errno != EAGAIN && errno != EACCES)
            return fail_on(error, "lock", name.text);
        return fail(error, -EBUSY, "another xlactd, on %s, is already using the store %s",
                    lock_holder(fd).text, path);
    }

    /* A full disk is no reason to refuse: the name only improves on what the lock says. */
    struct host_tag host = dirs_host_tag();
    (void)!pwrite(fd, host.text, strlen(host.text) + 1, 0);
    return take_fd(&fd);
}

int files_renew_lock(const char *path, int *fd, struct error *error)
{
    struct stat held, named;
    if (fstat(*fd, &held) == 0 && stat(beside(path, ".lock").text, &named) == 0 &&
        held.st_dev == named.st_dev && held.st_ino == named.st_ino)
        return 0;
    int fresh = files_lock(path, error);
    if (fresh < 0)
        return fresh;
    close(*fd);
    *fd = fresh;
    return 0;
}

int files_check_host(const char *path, struct error *error)
{
    AUTO(close) int fd = open(beside(path, ".lock").text, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK};
    if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
        return 0;
    struct host_tag holder = lock_holder(fd);
    if (strcmp(holder.text, dirs_host_tag().text) == 0)
        return 0;
    return fail(error, -EBUSY,
                "%s is being written on another host, %s; read it there, or once that xlactd has "
                "left",
                path, holder.text);
}

int files_read_header(const char *path, struct file_header *header, struct error *error)
{
    enum {
        WORD_PAGES = 7,
        WORD_USER_VERSION = 15,
        WORD_APPLICATION_ID = 17,
    };
    static const char magic[] = "SQLite format 3";

    AUTO(close) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_on(error, "open", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, -EINVAL, "%s is not a regular file", path);

    uint32_t words[25];
    *header = (struct file_header){0};
    if (read(fd, words, sizeof words) == sizeof words && memcmp(words, magic, sizeof magic) == 0)
        *header = (struct file_header){be32toh(words[WORD_PAGES]) > 1,
                                       be32toh(words[WORD_APPLICATION_ID]),
                                       be32toh(words[WORD_USER_VERSION])};
    return 0;
}

int files_restrict(const char *path, gid_t group, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        struct path name = beside(path, suffixes[i]);
        bool shared = group != NO_GROUP && chown(name.text, (uid_t)-1, group) == 0;
        if (chmod(name.text, shared ? 0640 : 0600) < 0 && errno != ENOENT)
            return fail_on(error, "set the mode of", name.text);
    }
    return 0;
}

int files_set_aside(const char *path, struct path *aside, struct error *error)
{
    int64_t stamp = realtime_us() / US_PER_S;
    do {
        if (path_format(aside, "%s.damaged-%lld", path, (long long)stamp++) < 0)
            return fail(error, -ENAMETOOLONG, "the name %s is too long to set it aside", path);
    } while (access(aside->text, F_OK) == 0);

    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        struct path name = beside(path, suffixes[i]);
        if (rename(name.text, beside(aside->text, suffixes[i]).text) < 0 && errno != ENOENT)
            return fail_on(error, "set aside", name.text);
    }
    return 0;
}

int64_t files_size_bytes(const char *path)
{
    int64_t total = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        struct stat status;
        if (stat(beside(path, suffixes[i]).text, &status) == 0)
            total += status.st_size;
    }
    return total;
}
