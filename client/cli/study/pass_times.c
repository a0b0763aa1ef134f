#include "client/cli/study/pass_times.h"

#include <string.h>

bool pass_times_add(json_t *rows, const struct event_view *event)
{
    /* It only carries the name of a dump, unless the pipeline's first check failed. */
    const char *name = event_text(event, FIELD_NAME);
    if (strcmp(name, "pipeline-start") == 0 && !event_has(event, FIELD_ERROR))
        return false;

    json_t *row = table_row(rows, "row", "pass", "pipeline", event_text(event, FIELD_PIPELINE),
                            "name", name, NULL);
    int64_t total_us = MAX(event_number(event, FIELD_DURATION_US), 0);
    int64_t nested_us = MIN(MAX(event_number(event, FIELD_NESTED_US), 0), total_us);
    table_add(row, "own_us", total_us - nested_us);
    table_add(row, "total_us", total_us);
    table_add(row, "runs", 1);
    table_add(row, "changed", event_number(event, FIELD_CHANGED) != 0);
    table_add(row, "failed", event_has(event, FIELD_ERROR));
    return true;
}

static int costliest_first(const json_t *a, const json_t *b)
{
    return table_compare(b, a, "own_us") ?: table_compare(a, b, "pipeline")
                                         ?: table_compare(a, b, "name");
}

json_t *pass_times_sorted(json_t *rows)
{
    return table_ordered(rows, costliest_first);
}
