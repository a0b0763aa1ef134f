/*
 * `xlact vacuum`, a step at a turn. Being allowed to read everything is not being allowed to remove
 * it: for all but root and the daemon's user, the limits apply to their own events.
 */
#include <errno.h>

#include "base/clock.h"
#include "daemon/roles.h"
#include "daemon/server.h"
#include "storage/retention.h"

struct vacuum {
    struct viewer owner;
    int64_t max_size_bytes, before_us; /* each 0 once it is met */
    int64_t from_block;
};

/* Returns 1 while there is more to do. */
static int step(struct vacuum *vacuum, struct keeper *keeper, struct error *error)
{
    int r;
    if (vacuum->before_us) {
        r = retention_evict_by_age(&keeper->writer, vacuum->owner, vacuum->before_us,
                                   &vacuum->from_block, error);
        vacuum->before_us = r ? vacuum->before_us : 0;
    } else if (vacuum->max_size_bytes) {
        r = retention_evict_by_size(&keeper->writer, vacuum->owner, vacuum->max_size_bytes, error);
        vacuum->max_size_bytes = r ? vacuum->max_size_bytes : 0;
    } else {
        return retention_shrink(&keeper->store, 0, error)
                   ?: retention_empty_log(&keeper->store, error);
    }
    return r ?: 1;
}

static void take_turn(struct connection *connection, int64_t deadline_ns)
{
    struct keeper *keeper = &connection->server->keeper;
    struct error error;

    /* It goes on if the commit fails, since a full disk is when it is needed most. */
    keeper_commit(keeper);
    int r = step(connection->state, keeper, &error);
    if (r < 0)
        r = retention_empty_log(&keeper->store, &error) ?: step(connection->state, keeper, &error);
    if (r < 0)
        refuse_for(connection, r, &error);
    else if (r == 0)
        connection_finish(connection);
    else
        connection_queue(connection);
}

static const struct role vacuum_role = {LANE_SERVE, take_turn, .pulse = connection_show_life};

int vacuum_start(struct connection *connection, const Wire__Vacuum *request, struct error *error)
{
    if (request->base.n_unknown_fields || request->max_size_bytes < 0 || request->max_age_us < 0)
        return fail(error, -EINVAL, "this xlactd does not know such a limit");
    struct vacuum *vacuum = malloc(sizeof *vacuum);
    if (!vacuum)
        return fail_memory(error);

    int64_t uid = connection->viewer.uid;
    *vacuum = (struct vacuum){
        .owner = {uid, uid == 0 || uid == geteuid()},
        .max_size_bytes = request->max_size_bytes,
        .before_us = request->max_age_us ? realtime_us() - request->max_age_us : 0,
    };
    connection_become(connection, &vacuum_role, vacuum);
    return 0;
}
