#include "client/cli/common/publish.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/identifier.h"
#include "base/stream.h"
#include "storage/files.h"

static int fail_to_write(struct error *error, const char *path)
{
    int cause = errno;
    return fail(error, -cause, "cannot write %s: %s", path, strerror(cause));
}

/* The descriptor of ours that the path stands for, or -1. Its file is not ours to replace. */
static int stream_named(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    return strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static int resolve(const char *path, struct path *file, struct path *directory, struct error *error)
{
    struct stat status;
    if (path_canonical(file, path) < 0 || path_parent(directory, file->text) < 0)
        errno = ENAMETOOLONG;
    else if (path[strlen(path) - 1] == '/' ||
             (stat(file->text, &status) == 0 && S_ISDIR(status.st_mode)))
        errno = EISDIR;
    else if (eaccess(directory->text, W_OK | X_OK) == 0 &&
             (eaccess(file->text, W_OK) == 0 || errno == ENOENT))
        return files_check_replaceable(file->text, error);
    return fail_to_write(error, path);
}

int publish_check(const char *path, struct error *error)
{
    struct path file, directory;
    return stream_named(path) >= 0 || is_special(path) ? 0
                                                       : resolve(path, &file, &directory, error);
}

static int replace(int contents, const char *path, struct error *error)
{
    struct path file, draft;
    int r = resolve(path, &file, &draft, error);
    if (r < 0)
        return r;
    if (path_format(&draft, "%s/.xlact-%016" PRIx64, draft.text, identifier_new()) < 0)
        return fail(error, -ENAMETOOLONG, "the path is too long: %.200s", path);

    struct stat earlier;
    mode_t mode = stat(file.text, &earlier) == 0 ? earlier.st_mode & 0666 : 0666;
    AUTO(close) int out = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (out < 0)
        return fail_to_write(error, path);
    if (stream_copy(contents, out) == 0 && fsync(out) == 0 && rename(draft.text, file.text) == 0)
        return 0;
    r = fail_to_write(error, path);
    unlink(draft.text);
    return r;
}

int publish(int contents, const char *path, struct error *error)
{
    lseek(contents, 0, SEEK_SET);
    if (stream_named(path) >= 0)
        return stream_copy(contents, stream_named(path)) < 0 ? fail_to_write(error, "the output")
                                                             : 0;
    if (is_special(path)) {
        AUTO(close) int out = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return out < 0 || stream_copy(contents, out) < 0 ? fail_to_write(error, path) : 0;
    }

    /* A signal waits for the one copy, and so never leaves a draft behind. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int r = replace(contents, path, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return r;
}
