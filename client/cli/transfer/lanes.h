/*
 * One thread's tracks in a trace. The slices of a track must nest, so one that would cross
 * another's end goes on a further track. They are given by their starts, and of equal starts the
 * longest first.
 */
#pragma once

#include "client/cli/study/spans.h"
#include "client/cli/transfer/packets.h"

/* Starts zeroed but for the first four. */
struct lanes {
    struct packets *packets;
    uint64_t process_track, thread_track;
    int64_t tid;

    struct lane *all;
    size_t count, capacity, next_spare;
};

/* Begins a slice, in lane `wanted` if it nests there, and returns the lane that it got. */
size_t lanes_begin(struct lanes *lanes, size_t wanted, struct span span,
                   const struct event_view *event);

/* On the thread's own track. */
void lanes_instant(struct lanes *lanes, int64_t time_us, const struct event_view *event);

/* Ends the slices that are open, and frees the lanes. */
void lanes_finish(struct lanes *lanes);
