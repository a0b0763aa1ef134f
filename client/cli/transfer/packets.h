/* The packets of a Perfetto trace. Write errors are left for ferror(). */
#pragma once

#include <stdio.h>

#include "proto/event.h"

/* Starts zeroed but for `out`. */
struct packets {
    FILE *out;
    uint64_t last_track;
    bool begun;
};

/* Each describes a new track, and returns it. */
uint64_t packets_add_process(struct packets *packets, int32_t pid, const struct event_view *event);
uint64_t packets_add_thread(struct packets *packets, uint64_t process, int32_t pid, int64_t tid);
uint64_t packets_add_track(struct packets *packets, uint64_t parent, const char *name);

/* Both take the event's own fields for arguments. An event with no kind is a phase. */
void packets_begin(struct packets *packets, uint64_t track, int64_t time_us,
                   const struct event_view *event);
void packets_instant(struct packets *packets, uint64_t track, int64_t time_us,
                     const struct event_view *event);

void packets_end(struct packets *packets, uint64_t track, int64_t time_us);
