#include "daemon/home.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "proto/identity.h"
#include "storage/neighbours.h"
#include "storage/retention.h"

#define PRUNE_NS (3600 * NS_PER_S)

static int find_shared(struct path *path, const char *name)
{
    return dirs_state(path) ?: path_format(path, "%s/%s", path->text, name);
}

/* The note is a link to the number, which no reader can find half written. */
static int64_t noted_size_bytes(const struct path *note)
{
    char text[32] = "";
    int64_t size_bytes;
    return readlink(note->text, text, sizeof text - 1) > 0 && parse_integer(text, &size_bytes) == 0
               ? size_bytes
               : 0;
}

void home_set_limits(struct home *home, struct store_limits limits)
{
    home->limits = limits;
    home->prune_ns = 0;
    struct path note;
    int64_t noted_bytes = find_shared(&note, "max-size") == 0 ? noted_size_bytes(&note) : -1;
    if (!limits.max_size_bytes) {
        home->limits.max_size_bytes = MAX(noted_bytes, STORE_DEFAULT_BYTES);
    } else if (noted_bytes >= 0 && noted_bytes != limits.max_size_bytes) {
        char text[32];
        snprintf(text, sizeof text, "%" PRId64, limits.max_size_bytes);
        unlink(note.text);
        if (symlink(text, note.text) < 0 && errno != EEXIST)
            journal_say(LOG_WARNING, "cannot create %s: %s", note.text, strerror(errno));
    }
}

int64_t home_beat(struct home *home, struct keeper *keeper, int64_t now_ns)
{
    if (now_ns >= home->beat_ns) {
        files_beat(keeper->store.lock_fd);
        home->beat_ns = now_ns + FILES_BEAT_NS;
    }
    return home->beat_ns;
}

static void log_removal(const struct neighbour *removed)
{
    journal_say(LOG_INFO, "removed the %s that %s left %s ago", say_size(removed->size_bytes).text,
                dirs_host_name(removed->tag).text,
                say_duration(realtime_us() - removed->written_us).text);
}

void home_rest(struct home *home, struct keeper *keeper)
{
    /* This also sends a network file system what this host has only cached. The next commit would
     * meet any failure again, and reports it. */
    struct error error;
    if (keeper_is_well(keeper) && keeper->changes != home->settled_changes)
        retention_empty_log(&keeper->store, &error);
    home->settled_changes = keeper->changes;
}

/* If each node of a large job looked at the files of all the others, the file server would crawl.
 */
static bool take_turn_to_prune(void)
{
    struct path stamp;
    struct stat status;
    AUTO(close)
    int fd = find_shared(&stamp, "pruned") < 0
                 ? -1
                 : open(stamp.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || fstat(fd, &status) < 0)
        return true;
    if (status.st_size > 0 && llabs(realtime_ns() - timespec_ns(status.st_mtim)) < PRUNE_NS)
        return false;
    (void)!write(fd, "\n", 1);
    return true;
}

int64_t home_prune(struct home *home, int64_t now_ns)
{
    if (now_ns < home->prune_ns)
        return home->prune_ns;
    struct error error;
    struct neighbours neighbours = {0};
    if ((!is_in_batch_job() || take_turn_to_prune()) && neighbours_list(&neighbours, &error) == 0)
        neighbours_prune(&neighbours, home->limits, log_removal);
    neighbours_deinit(&neighbours);
    return home->prune_ns = now_ns + PRUNE_NS;
}
