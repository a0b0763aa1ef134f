#include "daemon/home.h"

#include "base/units.h"
#include "storage/neighbours.h"
#include "storage/retention.h"

#define PRUNE_NS (3600 * NS_PER_S)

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

void home_rest(struct home *home, struct keeper *keeper, int64_t now_ns)
{
    /* This also sends a network file system what this host has only cached. The next commit would
     * meet any failure again, and reports it. */
    struct error error;
    if (keeper_is_well(keeper) && keeper->changes != home->settled_changes)
        retention_empty_log(&keeper->store, &error);
    home->settled_changes = keeper->changes;

    if (now_ns < home->prune_ns)
        return;
    home->prune_ns = now_ns + PRUNE_NS;
    struct neighbours neighbours;
    if (neighbours_list(&neighbours, &error) == 0)
        neighbours_prune(&neighbours, keeper->store.limits, log_removal);
    neighbours_deinit(&neighbours);
}
