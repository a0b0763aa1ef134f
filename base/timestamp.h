/* Points in time, in microseconds since the epoch, as people type them and as xlact prints them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Reads "2027-01-02 14:00", "2027/1/2", "2 Jan 2027 2:30pm", "14:00:05", RFC 3339, "@1798898400",
 * "-2h", "90 min ago", "now", "today" or "yesterday 18:00". Local time, unless it names an offset.
 */
int timestamp_parse(const char *text, int64_t *time_us, struct error *error);

/* Remembers the last second that it formatted, which the next event mostly shares. */
struct timestamp {
    int64_t second;
    char text[48];
};

const char *timestamp_rfc3339(struct timestamp *cache, int64_t time_us); /* UTC, microseconds */
const char *timestamp_local(struct timestamp *cache, int64_t time_us);   /* "Jan 02 14:00:05.123" */
