#include "client/cli/whole_file.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dirs.h"

/* Closes `fd`. */
static int fill_descriptor(int fd, file_filler *fill, void *context)
{
    FILE *out = fdopen(fd, "w");
    if (!out) {
        close(fd);
        return -ENOMEM;
    }
    fill(out, context);
    bool failed = fflush(out) != 0 || ferror(out) || (fsync(fd) < 0 && errno != EINVAL);
    int r = failed ? -(errno ?: EIO) : 0;
    return fclose(out) != 0 ? r ?: -errno : r;
}

static int replace(const char *path, mode_t mode, file_filler *fill, void *context)
{
    struct path target, draft;
    int r = path_canonical(&target, path) ?: path_format(&draft, "%s.XXXXXX", target.text);
    if (r < 0)
        return r;
    int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    fchmod(fd, mode); /* some file systems have no modes */
    r = fill_descriptor(fd, fill, context);
    if (r == 0 && rename(draft.text, target.text) < 0)
        r = -errno;
    if (r < 0)
        unlink(draft.text);
    return r;
}

/* Signals wait until the draft is in its place or gone. */
static int replace_undisturbed(const char *path, mode_t mode, file_filler *fill, void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGXFSZ);
    sighandler_t on_size = signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_BLOCK, &all, &before);
    int r = replace(path, mode, fill, context);
    sigprocmask(SIG_SETMASK, &before, NULL);
    signal(SIGXFSZ, on_size);
    return r;
}

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

int whole_file_write(const char *path, file_filler *fill, void *context, struct error *error)
{
    if (strcmp(path, "-") == 0) {
        fill(stdout, context);
        return 0;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int r;
    if (exists && !S_ISREG(status.st_mode)) {
        int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        r = fd < 0 ? -errno : fill_descriptor(fd, fill, context);
    } else {
        r = replace_undisturbed(path, exists ? status.st_mode & 0777 : usual_mode(), fill, context);
    }
    return r < 0 ? fail(error, r, "cannot write %s: %s", path, strerror(-r)) : 0;
}
