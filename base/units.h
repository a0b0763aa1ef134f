/* Sizes, durations and counts, as people type and say them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* "1G", "1.5 GiB", "512kb", "4096". Every suffix is a power of 1024. Returns 0 or -EINVAL. */
int parse_size(const char *text, int64_t *size_bytes);

/* "30d", "1h 30min", "2 weeks", "500ms". A unit is required. Returns 0 or -EINVAL. */
int parse_duration(const char *text, int64_t *duration_us);

/* A whole decimal number and nothing else. Returns 0 or -EINVAL. */
int parse_integer(const char *text, int64_t *value);

/* "yes", "True", "on", "1" and their opposites. Returns 0 or -EINVAL. */
int parse_boolean(const char *text, bool *value);

/* Returned by value, so that `say_size(n).text` can be an argument of printf. */
struct phrase {
    char text[48];
};

struct phrase say_size(int64_t size_bytes);            /* "1.5 MiB" */
struct phrase say_duration(int64_t duration_us);       /* "8.2 ms", "41.2 s", "3 min 20 s" */
struct phrase say_exact_duration(int64_t duration_us); /* "30 d", "1 d 30 min"; above 0 */
struct phrase say_count(int64_t count);                /* "12,500" */
struct phrase say_share(int64_t part, int64_t whole);  /* "71%"; "0%" and "100%" only if exact */

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* What goes before item `i` of `count`, where the last has `last`, such as " and ". */
static inline const char *list_joint(size_t i, size_t count, const char *last)
{
    return i == 0 ? "" : i + 1 < count ? ", " : last;
}
