#include "daemon/quota.h"

#include <sys/param.h>

enum {
    OWN_DESCRIPTORS = 32,
    USER_PRODUCERS = 2048,
    USER_REQUESTS = 256,
    USER_BYTES = 16 << 20,
    ALL_BYTES = 24 << 20,
    FLOOR_BYTES = 1 << 20,
};

void quotas_init(struct quotas *quotas, size_t max_descriptors)
{
    size_t all = (MAX(max_descriptors, 2 * (size_t)OWN_DESCRIPTORS) - OWN_DESCRIPTORS) / 2;
    size_t each = MIN(all / 2, USER_PRODUCERS + USER_REQUESTS);
    *quotas = (struct quotas){
        .per_user = {each, each * USER_PRODUCERS / (USER_PRODUCERS + USER_REQUESTS), USER_REQUESTS,
                     USER_BYTES},
        .in_all = {all, all, all, ALL_BYTES},
    };
}

void quotas_fit_store(struct quotas *quotas, size_t store_bytes)
{
    quotas->per_user[QUOTA_DESCRIPTIONS] = store_bytes / 4;
    quotas->in_all[QUOTA_DESCRIPTIONS] = store_bytes / 2;
}

void quotas_deinit(struct quotas *quotas)
{
    HASH_FREE_ALL(quotas->users);
}

struct user *quotas_user(struct quotas *quotas, struct caller caller)
{
    struct user *user;
    HASH_FIND(hh, quotas->users, &caller, sizeof caller, user);
    if (!user && (user = calloc(1, sizeof *user))) {
        user->caller = caller;
        HASH_ADD(hh, quotas->users, caller, sizeof caller, user);
    }
    return user;
}

bool quota_has_room(const struct quotas *quotas, const struct user *user, enum quota_kind kind,
                    size_t amount)
{
    if (kind == QUOTA_BYTES && user->held[kind] + amount <= FLOOR_BYTES)
        return true;

    /* A container may be many users. With any one of the host's, all still leave others room. */
    if (user->caller.records_only && kind != QUOTA_BYTES &&
        quotas->held_by_containers[kind] + amount > quotas->in_all[kind] / 4)
        return false;
    return user->held[kind] + amount <= quotas->per_user[kind] &&
           quotas->held[kind] + amount <= quotas->in_all[kind];
}

void quota_add(struct quotas *quotas, struct user *user, enum quota_kind kind, ssize_t amount)
{
    user->held[kind] += (size_t)amount;
    quotas->held[kind] += (size_t)amount;
    if (user->caller.records_only)
        quotas->held_by_containers[kind] += (size_t)amount;
}

bool quota_is_above_floor(const struct user *user)
{
    return user->held[QUOTA_BYTES] > FLOOR_BYTES;
}
