#include "client/cli/top/rate.h"

#include <sys/param.h>

static int64_t slot_of(int64_t window_us, int64_t time_us)
{
    return time_us / (window_us / RATE_SLOTS);
}

void rate_add(struct rate *rate, int64_t window_us, int64_t time_us)
{
    int64_t slot = slot_of(window_us, time_us);
    for (int64_t fresh = MAX(rate->newest_slot, slot - RATE_SLOTS) + 1; fresh <= slot; fresh++)
        rate->counts[fresh % RATE_SLOTS] = 0;
    rate->newest_slot = MAX(rate->newest_slot, slot);
    if (slot > rate->newest_slot - RATE_SLOTS)
        rate->counts[slot % RATE_SLOTS]++;
}

int64_t rate_count(const struct rate *rate, int64_t window_us, int64_t now_us)
{
    int64_t last = MAX(slot_of(window_us, now_us), rate->newest_slot), count = 0;
    for (int64_t slot = MAX(last - RATE_SLOTS + 1, 0); slot <= rate->newest_slot; slot++)
        count += rate->counts[slot % RATE_SLOTS];
    return count;
}
