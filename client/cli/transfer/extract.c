#include "client/cli/transfer/extract.h"

#include "client/cli/source/copy.h"

const struct flag extract_flags[] = {
    {"kind", FLAG_KIND, "KIND[,..]", "Only these kinds of event, and not all"},
    {"lines", 'n', "N|all", "Only the last N events"},
    {0},
};

bool extract_is_filter(const char *argument)
{
    size_t length = strspn(argument, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return length > 0 && argument[length + (argument[length] == '!')] == '=';
}

Wire__Query extract_query(const struct reading *reading, Wire__Limit *last)
{
    Wire__Query query = reading->selection.query;
    *last = (Wire__Limit)WIRE__LIMIT__INIT;
    last->count = reading->lines;
    query.last = reading->lines != LINES_UNSET && reading->lines < INT64_MAX ? last : NULL;
    return query;
}

static int ask_reading(void *reading, const Wire__Query *query, struct consumer *consumer,
                       struct error *error)
{
    return reading_ask(reading, query, consumer, error);
}

int extract_make(struct reading *reading, struct store *store, struct error *error)
{
    int r = store_open_scratch(store, error);
    if (r < 0)
        return r;
    Wire__Limit last;
    Wire__Query query = extract_query(reading, &last);
    struct intake intake;
    r = intake_begin(&intake, store, INTAKE_MIRROR, error);
    r = r ?: copy_all(&intake, &(struct origin){ask_reading, reading}, &query, error);

    /* Such a filter lets every process through, and `xlact runs` would not list them all. */
    if (r == 0 &&
        (selection_is_narrower_than_processes(&reading->selection) || query.last || query.after) &&
        !*query.run) {
        r = intake_flush(&intake, error);
        intake_drop_idle_runs(&intake);
    }
    return intake_end(&intake, r, error);
}
