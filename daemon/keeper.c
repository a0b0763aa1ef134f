#include "daemon/keeper.h"

#include "base/clock.h"
#include "base/units.h"
#include "storage/retention.h"

enum {
    CATCH_UP_BYTES = 1 << 20, /* how fast a store that starts far above its limit comes down */
    RESTING_BLOCK_BYTES = 128 << 10,
};

#define RETRY_NS (200 * NS_PER_MS)
#define EXPIRE_MAX_PERIOD_US (600 * US_PER_S)
#define EXPIRE_MIN_PERIOD_US (US_PER_S / 10)

static const struct viewer everyone = {.sees_all = true};

static void log_set_aside(const struct store *store)
{
    journal_say(LOG_ERR,
                "the store %s was damaged; it is kept as %s, and a new one is in its place",
                store->path.text, store->set_aside.text);
}

int keeper_open(struct keeper *keeper, const char *path, struct store_limits limits, gid_t group,
                struct error *error)
{
    struct store *store = &keeper->store;
    int r = store_open(store, path, (struct store_limits){STORE_DEFAULT_BYTES}, group, error);
    if (r < 0)
        return r;
    r = writer_init(&keeper->writer, store, error);
    if (r < 0 && store->db.damaged)
        r = store_replace(store, error) ?: writer_init(&keeper->writer, store, error);
    if (*store->set_aside.text)
        log_set_aside(store);
    if (r == 0)
        keeper_set_limits(keeper, limits);
    return r;
}

void keeper_close(struct keeper *keeper)
{
    writer_deinit(&keeper->writer);
    store_close(&keeper->store);
}

static void note_problem(struct keeper *keeper, const struct error *error)
{
    if (keeper_is_well(keeper)) {
        keeper->changes++;
        if (log_allows(&keeper->log))
            journal_say(LOG_ERR, "%s; events wait in their jobs until that is mended", error->text);
    }
    keeper->problem = *error;
    keeper->retry_ns = keeper->store.db.damaged ? 0 : monotonic_ns() + RETRY_NS;
}

void keeper_set_limits(struct keeper *keeper, struct store_limits limits)
{
    struct store *store = &keeper->store;
    if (!limits.max_size_bytes) {
        int64_t needed_bytes = store_used_bytes(store) + store_reserve_bytes(STORE_DEFAULT_BYTES);
        limits.max_size_bytes = MAX(needed_bytes, STORE_DEFAULT_BYTES);
        if (store->db.failure)
            limits.max_size_bytes = store->limits.max_size_bytes;
        else if (needed_bytes > STORE_DEFAULT_BYTES)
            journal_say(LOG_WARNING, "no max-size is set, so the store keeps the %s that it has",
                        say_size(needed_bytes).text);
    }
    struct error error;
    if (store_set_limits(store, limits, &error) < 0)
        note_problem(keeper, &error);
    keeper->used_bytes = files_size_bytes(store->path.text);
    keeper->may_be_too_large = true;
    keeper->expire_ns = limits.max_age_us ? 0 : INT64_MAX;
    keeper->expire_from_block = 0;
}

static void note_recovery(struct keeper *keeper)
{
    if (keeper_is_well(keeper))
        return;
    *keeper->problem.text = '\0';
    keeper->changes++;
    if (log_allows(&keeper->log))
        journal_say(LOG_INFO, "storing again");
}

static int mend(struct keeper *keeper, struct error *error)
{
    struct store *store = &keeper->store;
    bool moved =
        (writer_has_batch(&keeper->writer) || !keeper_is_well(keeper)) && store_has_moved(store);
    if (!store->db.damaged && !moved) {
        /* On a full disk, this may be all the room there is to win. */
        if (!keeper_is_well(keeper))
            retention_empty_log(store, error);
        return 0;
    }
    int r = store_replace(store, error);
    if (r < 0)
        return r;
    if (moved)
        journal_say(LOG_WARNING, "the store %s was deleted or moved; a new one is in its place",
                    store->path.text);
    else
        log_set_aside(store);
    writer_start_over(&keeper->writer);
    keeper->changes++;
    return 0;
}

bool keeper_commit(struct keeper *keeper)
{
    if (monotonic_ns() < keeper->retry_ns)
        return false;

    struct error error;
    int r = mend(keeper, &error);
    if (r == 0 && writer_has_batch(&keeper->writer)) {
        r = writer_commit(&keeper->writer, &error);
        keeper->changes += r == 0;
        keeper->may_be_too_large = true;
    }
    if (r < 0)
        note_problem(keeper, &error);
    if (r < 0 && !keeper->store.db.handle)
        keeper->retry_ns = monotonic_ns() + RETRY_NS;
    return r == 0;
}

static int trim_by_size(struct keeper *keeper, struct error *error)
{
    struct store *store = &keeper->store;
    int64_t limit = store_usable_bytes(store->limits.max_size_bytes);
    int64_t target = MAX(limit, keeper->used_bytes - CATCH_UP_BYTES);
    int r;
    do
        r = retention_evict_by_size(&keeper->writer, everyone, target, error);
    while (r > 0);
    keeper->used_bytes = target;

    /* Free pages are used again, so the file need only shrink when the limit has been lowered. */
    if (r == 0)
        r = retention_shrink(store, limit + (store->limits.max_size_bytes - limit) / 3, error);
    keeper->may_be_too_large = r != 0 || target > limit;
    return MIN(r, 0);
}

static int trim_by_age(struct keeper *keeper, struct error *error)
{
    int64_t max_age_us = keeper->store.limits.max_age_us;
    int r = retention_evict_by_age(&keeper->writer, everyone, realtime_us() - max_age_us,
                                   &keeper->expire_from_block, error);
    if (r == 0) {
        int64_t period_us = MIN(MAX(max_age_us / 16, EXPIRE_MIN_PERIOD_US), EXPIRE_MAX_PERIOD_US);
        keeper->expire_ns = monotonic_ns() + period_us * NS_PER_US;
    }
    return MIN(r, 0);
}

void keeper_trim(struct keeper *keeper)
{
    if (!keeper_commit(keeper))
        return;
    struct error error;
    int r = keeper->may_be_too_large ? trim_by_size(keeper, &error) : 0;
    if (r == 0 && monotonic_ns() >= keeper->expire_ns)
        r = trim_by_age(keeper, &error);
    if (r < 0)
        note_problem(keeper, &error);
    else
        note_recovery(keeper);
}

void keeper_rest(struct keeper *keeper)
{
    if (keeper->writer.block_bytes > RESTING_BLOCK_BYTES && !writer_has_batch(&keeper->writer))
        writer_close_block(&keeper->writer);
    if (keeper->store.db.handle)
        sqlite3_db_release_memory(keeper->store.db.handle);
}

int64_t keeper_due_ns(const struct keeper *keeper)
{
    if (!keeper_is_well(keeper))
        return keeper->retry_ns;
    return keeper->may_be_too_large ? 0 : keeper->expire_ns;
}
