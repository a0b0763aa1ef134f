#include "client/cli/top/busy.h"

#include <string.h>
#include <sys/param.h>

enum {
    FINEST_AGE_RATIO =
        64, /* a merged stretch is this much shorter than it is old, if room allows */
};

static int64_t share_within(const struct stretch *stretch, struct span window)
{
    struct span span = stretch->span;
    int64_t shared_us = MIN(span.end_us, window.end_us) - MAX(span.start_us, window.start_us);
    if (shared_us <= 0)
        return 0;
    double part = (double)shared_us / (double)(span.end_us - span.start_us);
    return (int64_t)((double)stretch->covered_us * part + 0.5);
}

/* A ratio of 0 merges them all. */
static void coarsen(struct busy *busy, int64_t age_ratio)
{
    int64_t newest_us = busy->stretches[busy->length - 1].span.end_us;
    struct stretch *kept = busy->stretches;
    for (const struct stretch *next = kept + 1; next < busy->stretches + busy->length; next++) {
        if ((next->span.end_us - kept->span.start_us) * age_ratio > newest_us - next->span.end_us) {
            *++kept = *next;
            continue;
        }
        kept->span.end_us = next->span.end_us;
        kept->covered_us += next->covered_us;
    }
    busy->length = (size_t)(kept + 1 - busy->stretches);
}

static void make_room(struct busy *busy)
{
    for (int64_t ratio = FINEST_AGE_RATIO; busy->length > BUSY_MAX_STRETCHES * 3 / 4; ratio /= 2)
        coarsen(busy, ratio);
}

void busy_add(struct busy *busy, struct span span)
{
    if (span.end_us <= span.start_us)
        return;
    if (busy->length == BUSY_MAX_STRETCHES)
        make_room(busy);

    struct stretch *end = busy->stretches + busy->length, *after = end;
    while (after > busy->stretches && after[-1].span.start_us >= span.end_us)
        after--;
    struct stretch merged = {span, span.end_us - span.start_us}, *first = after;
    for (; first > busy->stretches && first[-1].span.end_us > span.start_us; first--) {
        merged.covered_us += first[-1].covered_us - share_within(&first[-1], span);
        merged.span.start_us = MIN(merged.span.start_us, first[-1].span.start_us);
        merged.span.end_us = MAX(merged.span.end_us, first[-1].span.end_us);
    }
    memmove(first + 1, after, (size_t)(end - after) * sizeof *first);
    *first = merged;
    busy->length = (size_t)(first + 1 - busy->stretches + (end - after));
}

int64_t busy_within(const struct busy *busy, struct span window)
{
    int64_t covered_us = 0;
    for (size_t i = busy->length; i > 0 && busy->stretches[i - 1].span.end_us > window.start_us;
         i--)
        covered_us += share_within(&busy->stretches[i - 1], window);
    return covered_us;
}
