/*
 * What each user makes the daemon hold. It is charged before it is taken, so that no user's flood
 * leaves another without room. Descriptors need no count of their own: a connection has at most
 * two.
 */
#pragma once

#include <sys/types.h>

#include "base/hash.h"
#include "daemon/log.h"
#include "daemon/scheduler.h"

enum quota_kind {
    QUOTA_CONNECTIONS,
    QUOTA_PRODUCERS, /* a few less, so that there is always room to ask what is wrong */
    QUOTA_REQUESTS,
    QUOTA_BYTES,        /* of frames that are partly received, and replies that are not yet taken */
    QUOTA_DESCRIPTIONS, /* the stored bytes of running processes, which retention cannot remove */
    QUOTA_KINDS
};

/* What comes by the record-only socket is counted apart, so it cannot lock its user out. */
struct caller {
    uid_t uid;
    uint32_t records_only;
};

struct user {
    UT_hash_handle hh;
    struct caller caller;
    size_t held[QUOTA_KINDS];
    struct share shares[LANE_COUNT];
    struct log_limit log;
    int64_t refused_connections, refused_frames, stalled_connections;
};

struct quotas {
    struct user *users;
    size_t held[QUOTA_KINDS], per_user[QUOTA_KINDS], in_all[QUOTA_KINDS];
    size_t held_by_containers[QUOTA_KINDS]; /* the part of `held` that only records */
};

void quotas_init(struct quotas *quotas, size_t max_descriptors);
void quotas_fit_store(struct quotas *quotas, size_t store_bytes);
void quotas_deinit(struct quotas *quotas);

/* NULL if memory is short. Users stay, for their counters. */
struct user *quotas_user(struct quotas *quotas, struct caller caller);

bool quota_has_room(const struct quotas *quotas, const struct user *user, enum quota_kind kind,
                    size_t amount);

/* Charges what is past the limit too, or with a negative amount gives it back. */
void quota_add(struct quotas *quotas, struct user *user, enum quota_kind kind, ssize_t amount);

/* Whether the user holds more bytes than anyone may have, however much the others hold. */
bool quota_is_above_floor(const struct user *user);
