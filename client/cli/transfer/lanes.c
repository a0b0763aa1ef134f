#include "client/cli/transfer/lanes.h"

#include <inttypes.h>
#include <string.h>

#include "client/cli/common/table.h"

enum {
    SEARCHED_LANES = 16, /* the rest take turns, so that thousands cost no more than a few */
    DEPTH_MAX = 32,
};

struct lane {
    uint64_t track;
    size_t depth;
    int64_t ends_us[DEPTH_MAX]; /* of the open slices, the outermost first */
};

static void end_until(struct lanes *lanes, struct lane *lane, int64_t time_us)
{
    while (lane->depth > 0 && lane->ends_us[lane->depth - 1] <= time_us)
        packets_end(lanes->packets, lane->track, lane->ends_us[--lane->depth]);
}

static bool fits(struct lanes *lanes, size_t index, struct span span)
{
    if (index >= lanes->count)
        return false;
    struct lane *lane = &lanes->all[index];
    end_until(lanes, lane, span.start_us);
    return lane->depth == 0 ||
           (lane->depth < DEPTH_MAX && lane->ends_us[lane->depth - 1] >= span.end_us);
}

static size_t add_lane(struct lanes *lanes)
{
    if (lanes->count == lanes->capacity)
        lanes->all = table_grow(lanes->all, &lanes->capacity, sizeof *lanes->all);
    char name[64];
    snprintf(name, sizeof name, "Thread %" PRId64 ", overlapping", lanes->tid);
    lanes->all[lanes->count] =
        (struct lane){lanes->count ? packets_add_track(lanes->packets, lanes->process_track, name)
                                   : lanes->thread_track};
    return lanes->count++;
}

static size_t choose(struct lanes *lanes, size_t wanted, struct span span)
{
    if (fits(lanes, wanted, span))
        return wanted;
    for (size_t i = 0; i < SEARCHED_LANES; i++)
        if (fits(lanes, i, span))
            return i;
    if (lanes->next_spare < SEARCHED_LANES || lanes->next_spare >= lanes->count)
        lanes->next_spare = SEARCHED_LANES;
    return fits(lanes, lanes->next_spare, span) ? lanes->next_spare++ : add_lane(lanes);
}

size_t lanes_begin(struct lanes *lanes, size_t wanted, struct span span,
                   const struct event_view *event)
{
    size_t index = choose(lanes, wanted, span);
    struct lane *lane = &lanes->all[index];
    lane->ends_us[lane->depth++] = span.end_us;
    packets_begin(lanes->packets, lane->track, span.start_us, event);
    return index;
}

void lanes_instant(struct lanes *lanes, int64_t time_us, const struct event_view *event)
{
    if (lanes->count > 0)
        end_until(lanes, &lanes->all[0], time_us);
    packets_instant(lanes->packets, lanes->thread_track, time_us, event);
}

void lanes_finish(struct lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        end_until(lanes, &lanes->all[i], INT64_MAX);
    free(lanes->all);
}
