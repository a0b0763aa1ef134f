#include "client/tensorflow/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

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

/* Where a home cannot be written, every process would otherwise pay for the self-check. */
static int (*const places[])(struct path *directory) = {dirs_cache, dirs_runtime};

static int locate(size_t place, uint64_t identity, struct path *directory, struct path *file)
{
    return places[place](directory)
               ?: path_format(file, "%s/tensorflow-%016" PRIx64, directory->text, identity);
}

static bool read_from(size_t place, uint64_t identity, uint64_t *learned)
{
    struct path directory, file;
    if (locate(place, identity, &directory, &file) < 0 || !dirs_is_private(directory.text))
        return false;

    AUTO(close) int fd = open(file.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct entry entry;
    if (fd < 0 || read(fd, &entry, sizeof entry) != sizeof entry ||
        entry.checksum != checksum(identity, entry.learned))
        return false;
    *learned = entry.learned;
    return true;
}

bool cache_read(uint64_t identity, uint64_t *learned)
{
    for (size_t place = 0; place < ARRAY_LENGTH(places); place++)
        if (read_from(place, identity, learned))
            return true;
    return false;
}

static bool write_to(size_t place, uint64_t identity, uint64_t learned)
{
    struct path directory, file, draft;
    if (locate(place, identity, &directory, &file) < 0 || dirs_make_private(directory.text) < 0 ||
        path_format(&draft, "%s.XXXXXX", file.text) < 0)
        return false;
    AUTO(close) int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd < 0)
        return false;
    struct entry entry = {learned, checksum(identity, learned)};
    if (write(fd, &entry, sizeof entry) == sizeof entry && rename(draft.text, file.text) == 0)
        return true;
    unlink(draft.text);
    return false;
}

void cache_write(uint64_t identity, uint64_t learned)
{
    /* Writing past the limit raises SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct entry))
        return;
    for (size_t place = 0; place < ARRAY_LENGTH(places); place++)
        if (write_to(place, identity, learned))
            return;
}
