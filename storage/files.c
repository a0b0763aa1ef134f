#include "storage/files.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"

enum {
    MISSED_BEATS = 3,
};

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

static bool is_locked(const char *path)
{
    AUTO(close) int fd = open(beside(path, ".lock").text, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK};
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void files_beat(int lock_fd)
{
    /* The time is this host's, and not the file server's. */
    struct timespec now = timespec_of(realtime_ns());
    futimens(lock_fd, (struct timespec[]){now, now});
}

/* Opening it makes NFS ask its server. */
static int64_t last_beat_ns(const char *path)
{
    AUTO(close) int fd = open(beside(path, ".lock").text, O_RDONLY | O_CLOEXEC);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 ? timespec_ns(status.st_mtim) : 0;
}

struct beat files_last_beat(const char *path)
{
    int64_t beat_ns = last_beat_ns(path), age_ns = MAX(realtime_ns() - beat_ns, 0);
    return (struct beat){beat_ns, monotonic_ns() - age_ns + MISSED_BEATS * FILES_BEAT_NS};
}

bool files_have_writer(const char *path, struct beat seen)
{
    if (is_locked(path))
        return true;
    while (last_beat_ns(path) == seen.time_ns) {
        if (monotonic_ns() >= seen.missed_ns)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = FILES_BEAT_NS / 10}, NULL);
    }
    return true;
}

static bool holds_named_lock(int fd, const char *path)
{
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(beside(path, ".lock").text, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static int lock_once(const char *path, struct error *error)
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

int files_lock(const char *path, struct error *error)
{
    /* Its last holder may have removed the file between our opening and our locking it. */
    int fd = lock_once(path, error);
    if (fd < 0 || holds_named_lock(fd, path))
        return fd;
    close(fd);
    return lock_once(path, error);
}

bool files_exist(const char *path, const char *suffix)
{
    return access(beside(path, suffix).text, F_OK) == 0;
}

void files_remove_lock(const char *path)
{
    unlink(beside(path, ".lock").text);
}

void files_remove(const char *path)
{
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++)
        unlink(beside(path, suffixes[i]).text);
}

int files_check_replaceable(const char *path, struct error *error)
{
    static const char *const endings[] = {"", "-wal", "-shm", ".lock"};
    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        struct path store = beside(path, "");
        size_t length = strlen(store.text), cut = strlen(endings[i]);
        if (length < cut || strcmp(store.text + length - cut, endings[i]) != 0)
            continue;
        store.text[length - cut] = '\0';
        if (files_exist(store.text, "-wal") || files_exist(store.text, "-journal") ||
            is_locked(store.text))
            return fail(error, -EBUSY,
                        "%s belongs to a store that a daemon keeps, or that is being written; "
                        "name another file",
                        path);
    }
    return 0;
}

static int create_scratch(struct path *name, struct error *error)
{
    const char *const directories[] = {getenv("TMPDIR") ?: "", "/var/tmp", "/tmp"};
    for (size_t i = 0; i < ARRAY_LENGTH(directories); i++) {
        if (!*directories[i] || path_canonical(name, directories[i]) < 0 ||
            path_format(name, "%s/xlact-scratch-XXXXXX", name->text) < 0)
            continue;
        int fd = mkostemp(name->text, O_CLOEXEC);
        if (fd >= 0)
            return fd;
    }
    return fail(error, -errno, "cannot make a scratch file: %s; set TMPDIR", strerror(errno));
}

int files_make_scratch(void (*open_too)(void *context, const char *path), void *context,
                       struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    struct path name;
    int fd = create_scratch(&name, error);
    if (fd >= 0 && open_too)
        open_too(context, name.text);
    if (fd >= 0)
        unlink(name.text);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}

int files_renew_lock(const char *path, int *fd, struct error *error)
{
    if (holds_named_lock(*fd, path))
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
    struct host_tag holder = lock_holder(fd);
    if (strcmp(holder.text, dirs_host_tag().text) == 0 ||
        !files_have_writer(path, files_last_beat(path)))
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

    AUTO(close) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_on(error, "open", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, -EINVAL, "%s is not a regular file", path);

    uint32_t words[25];
    *header = (struct file_header){0};
    if (read(fd, words, sizeof words) == sizeof words &&
        memcmp(words, FILES_MAGIC, sizeof FILES_MAGIC) == 0)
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
