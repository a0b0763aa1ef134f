#include "client/tensorflow/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dirs.h"
#include "base/hash.h"

struct entry {
    uint64_t learned, checksum;
};

static uint64_t checksum(uint64_t identity, uint64_t learned)
{
    return XXH3_64bits_withSeed(&learned, sizeof learned, identity);
}

/* After su or sudo, a variable may still name the previous user's directory. */
static const char *own_directory(const char *variable, bool may_be_missing)
{
    const char *value = secure_getenv(variable);
    struct stat status;
    if (!value || *value != '/')
        return NULL;
    if (stat(value, &status) < 0)
        return may_be_missing ? value : NULL;
    return status.st_uid == geteuid() || status.st_mode & S_IWOTH ? value : NULL;
}

static int locate(uint64_t identity, struct path *directory, struct path *file)
{
    const char *cache = own_directory("XDG_CACHE_HOME", true), *home = own_directory("HOME", false);
    if (!cache && !home)
        return -ENOENT;
    return path_format(directory, "%s%s/xlact", cache ?: home, cache ? "" : "/.cache")
               ?: path_format(file, "%s/tensorflow-%016" PRIx64, directory->text, identity);
}

bool cache_read(uint64_t identity, uint64_t *learned)
{
    struct path directory, file;
    if (locate(identity, &directory, &file) < 0 || !dirs_is_private(directory.text))
        return false;

    AUTO(close) int fd = open(file.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct entry entry;
    if (fd < 0 || read(fd, &entry, sizeof entry) != sizeof entry ||
        entry.checksum != checksum(identity, entry.learned))
        return false;
    *learned = entry.learned;
    return true;
}

void cache_write(uint64_t identity, uint64_t learned)
{
    /* Writing past the limit raises SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct entry))
        return;

    struct path directory, file, draft;
    if (locate(identity, &directory, &file) < 0 || dirs_make_private(directory.text) < 0 ||
        path_format(&draft, "%s.XXXXXX", file.text) < 0)
        return;
    AUTO(close) int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd < 0)
        return;
    struct entry entry = {learned, checksum(identity, learned)};
    if (write(fd, &entry, sizeof entry) != sizeof entry || rename(draft.text, file.text) < 0)
        unlink(draft.text);
}
