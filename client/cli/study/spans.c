#include "client/cli/study/spans.h"

#include "client/cli/common/table.h"

/* They mostly come in order, so most of the merging is done here. */
void spans_add(struct spans *spans, struct span span)
{
    for (; spans->length > 0; spans->length--) {
        struct span last = spans->items[spans->length - 1];
        if (span.start_us > last.end_us || span.end_us < last.start_us)
            break;
        span = (struct span){MIN(span.start_us, last.start_us), MAX(span.end_us, last.end_us)};
    }
    if (spans->length == spans->capacity)
        spans->items = table_grow(spans->items, &spans->capacity, sizeof span);
    spans->items[spans->length++] = span;
}

static int by_start(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return (a->start_us > b->start_us) - (a->start_us < b->start_us);
}

void spans_settle(struct spans *spans, struct span window)
{
    if (spans->length > 0)
        qsort(spans->items, spans->length, sizeof *spans->items, by_start);
    int64_t reached_us = MAX(window.start_us, 0);
    size_t kept = 0;
    for (size_t i = 0; i < spans->length; i++) {
        int64_t start_us = MAX(spans->items[i].start_us, reached_us);
        int64_t end_us = MIN(spans->items[i].end_us, window.end_us);
        if (end_us > start_us)
            spans->items[kept++] = (struct span){start_us, end_us};
        reached_us = MAX(reached_us, end_us);
    }
    spans->length = kept;
}

int64_t spans_finish(struct spans *spans, struct span window)
{
    spans_settle(spans, window);
    int64_t covered_us = 0;
    for (size_t i = 0; i < spans->length; i++)
        covered_us += spans->items[i].end_us - spans->items[i].start_us;
    free(spans->items);
    *spans = (struct spans){0};
    return covered_us;
}
