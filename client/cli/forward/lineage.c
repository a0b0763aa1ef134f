#include "client/cli/forward/lineage.h"

#include <string.h>

#include "base/hash.h"

static struct lineage_start start_of(const struct event_view *event)
{
    const char *name = event_text(event, FIELD_NAME);
    return (struct lineage_start){event_number(event, FIELD_SEQ), event_number(event, FIELD_TID),
                                  XXH3_64bits(name, strlen(name))};
}

static int64_t close_start(struct lineage *lineage, size_t i)
{
    int64_t seq = lineage->open[i].seq;
    lineage->count--;
    memmove(&lineage->open[i], &lineage->open[i + 1], (lineage->count - i) * sizeof *lineage->open);
    return seq;
}

/* The latest of that name, and on that thread if there is one, as study/pending.h pairs them. */
static int64_t end(struct lineage *lineage, struct lineage_start compilation)
{
    size_t found = LINEAGE_OPEN_MAX;
    for (size_t i = 0; i < lineage->count; i++)
        if (lineage->open[i].name == compilation.name &&
            (found == LINEAGE_OPEN_MAX || lineage->open[found].tid != compilation.tid ||
             lineage->open[i].tid == compilation.tid))
            found = i;
    return found < LINEAGE_OPEN_MAX ? close_start(lineage, found) : 0;
}

/* A compiler may hand its passes to other threads, which is plain only with one compilation. */
static int64_t find_around(const struct lineage *lineage, int64_t tid)
{
    for (size_t i = lineage->count; i-- > 0;)
        if (lineage->open[i].tid == tid)
            return lineage->open[i].seq;
    return lineage->count == 1 ? lineage->open[0].seq : 0;
}

int64_t lineage_follow(struct lineage *lineage, const struct event_view *event)
{
    int64_t kind = event_number(event, FIELD_KIND);
    if (kind == KIND_COMPILATION_START) {
        if (lineage->count == LINEAGE_OPEN_MAX)
            close_start(lineage, 0);
        lineage->open[lineage->count++] = start_of(event);
    } else if (kind == KIND_COMPILATION && lineage->count > 0) {
        return end(lineage, start_of(event));
    } else if (kind == KIND_PASS) {
        return find_around(lineage, event_number(event, FIELD_TID));
    }
    return 0;
}
