#include "client/cli/study/pending.h"

enum {
    SEARCHED_STARTS = 64, /* of one name in one process, for that of the same thread */
};

static void add_start(json_t *starts, const struct event_view *event)
{
    json_t *start = json_pack("{sI}", "process", (json_int_t)table_process_key(event));
    table_copy(start, event,
               FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_PRODUCER) | FIELD_BIT(FIELD_PROGRAM) |
                   FIELD_BIT(FIELD_HOST) | FIELD_BIT(FIELD_RANK) | FIELD_BIT(FIELD_PID) |
                   FIELD_BIT(FIELD_TID) | FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_SITE) |
                   FIELD_BIT(FIELD_ANNOTATION));
    json_array_append_new(starts, start);
}

/* The newest of its thread; or, if it ended on another, the newest of all. */
static size_t start_of(const json_t *starts, const struct event_view *compilation)
{
    size_t count = json_array_size(starts);
    for (size_t i = count; i > 0 && count - i < SEARCHED_STARTS; i--)
        if (table_number(json_array_get(starts, i - 1), "tid") ==
            event_number(compilation, FIELD_TID))
            return i - 1;
    return count - 1;
}

void pending_add(json_t *pending, const struct event_view *event)
{
    bool starts_now = event_number(event, FIELD_KIND) == KIND_COMPILATION_START;
    if (!starts_now && json_object_size(pending) == 0)
        return;
    uint64_t digest = table_digest(event, FIELD_NAME, (uint64_t)table_process_key(event));
    const char *key = (const char *)&digest;
    json_t *starts = json_object_getn(pending, key, sizeof digest);
    if (starts_now && !starts)
        json_object_setn_new_nocheck(pending, key, sizeof digest, starts = json_array());

    if (starts_now)
        add_start(starts, event);
    else if (json_array_size(starts) > 1)
        json_array_remove(starts, start_of(starts, event));
    else
        json_object_deln(pending, key, sizeof digest);
}

static int oldest_first(const json_t *a, const json_t *b)
{
    return table_compare(a, b, "time") ?: table_compare(a, b, "producer")
                                       ?: table_compare(a, b, "host");
}

json_t *pending_list(json_t *pending)
{
    AUTO(json_decref) json_t *all = json_array();
    const char *key;
    json_t *starts;
    json_object_foreach(pending, key, starts)
        json_array_extend(all, starts);
    return table_ordered(all, oldest_first);
}

bool pending_is_reliable(const struct selection *selection)
{
    const field_set shared =
        field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_ANNOTATION);
    return !selection->query.until_us && !*selection->query.grep && !(selection->tested & ~shared);
}
