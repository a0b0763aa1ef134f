/*
 * How far behind a daemon's forwarders are. Each leaves a small note beside its checkpoint, which
 * anyone who may enter the directory can read, and holds a lock on it for as long as it runs.
 */
#pragma once

#include <jansson.h>

#include "client/cli/forward/checkpoint.h"
#include "client/cli/source/remote.h"

#define LAG_SYSTEM_DIRECTORY "/var/lib/xlact-forward"

/* Where the caller's own forwarders keep their files: $XLACT_FORWARD_STATE, else in the home. */
int lag_directory(struct path *directory);

/* Where a store stands. */
struct horizon {
    uint64_t store;
    int64_t last_id;
    int64_t total;   /* of the events up to there that the caller may see, or a few less */
    int64_t evicted; /* of those */
    bool all_users;
    struct path store_path;
};

int lag_ask_horizon(struct remote *remote, struct horizon *horizon, struct error *error);

struct lag_note {
    struct path path;
    int fd; /* starts as -1 */
    const char *destination, *store_path;
    const char *problem; /* in words of our own, since anyone may read them; "" for none */
};

/* Replaces the file whole. */
int lag_write_note(struct lag_note *note, const struct place *place, struct error *error);

/*
 * A new array, with an object for each of the caller's and the system's forwarders of this daemon:
 *
 *   destination   its address, with no secret
 *   running       true or false
 *   behind        how many stored events it has still to deal with
 *   behind_us     since when it has not caught up; 0 if nothing is waiting
 *   missing       how many events retention took before it could send them
 *   rejected      how many the far end refused for good
 *   problem       why it cannot go on, or ""
 */
int lag_list(struct remote *remote, json_t **forwarders, struct error *error);
