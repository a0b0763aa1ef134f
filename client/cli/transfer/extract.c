#include "client/cli/transfer/extract.h"

#include "client/cli/common/hooks.h"
#include "client/cli/common/table.h"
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

struct doubts {
    struct consumer consumer;
    json_t *processes; /* the set of those that the store has */
    struct intake intake;
    int failure;
    struct error error;
};

static bool note_process(struct sink *sink, const struct row *row)
{
    int64_t key = table_process_key(row->event);
    json_object_setn_new_nocheck(((struct doubts *)sink)->processes, (const char *)&key, sizeof key,
                                 json_true());
    return true;
}

static bool take_hook(struct sink *sink, const struct row *row)
{
    struct doubts *doubts = (struct doubts *)sink;
    int64_t key = table_process_key(row->event);
    if (hook_is_vital(event_text(row->event, FIELD_NAME)) &&
        json_object_getn(doubts->processes, (const char *)&key, sizeof key))
        doubts->failure = intake_event(&doubts->intake, row->event, &doubts->error);
    return doubts->failure == 0;
}

int extract_add_doubts(struct reading *reading, struct store *store, struct error *error)
{
    Wire__Limit last;
    Wire__Query query = extract_query(reading, &last);
    if (!selection_is_narrower_than_processes(&reading->selection) && !query.last && !query.after &&
        !query.since_us && !query.until_us)
        return 0;

    AUTO(json_decref) json_t *processes = json_object();
    struct doubts doubts = {{{note_process, source_ignore_notice}}, processes};
    Wire__Query all = WIRE__QUERY__INIT;
    all.processes = true;
    struct selection hooks;
    selection_widen(&hooks, &reading->selection);
    hooks.query.since_us = hooks.query.until_us = 0;
    int r = source_read_store(store, &all, &doubts.consumer, error);
    r = r ?: selection_add_kind(&hooks, WIRE__CONDITION__TEST__EQUAL, KIND_HOOK, error);
    r = r ?: selection_add(&hooks, FIELD_ERROR, WIRE__CONDITION__TEST__NOT_EQUAL, "", error);
    if (r < 0)
        return r;

    doubts.consumer = (struct consumer){{take_hook, source_ignore_notice}};
    r = intake_begin(&doubts.intake, store, INTAKE_ADD, error);
    r = r ?: reading_ask(reading, &hooks.query, &doubts.consumer, error);
    if (doubts.failure)
        r = fail(error, doubts.failure, "%s", doubts.error.text);
    return intake_end(&doubts.intake, r, error);
}
