#include "client/cli/study/pending.h"

#include "storage/fragment.h"

enum {
    SEARCHED_STARTS = 64, /* of one name in one process, for that of the same thread */
};

#define START_FIELDS                                                                               \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_PRODUCER) | FIELD_BIT(FIELD_PROGRAM) |                \
     FIELD_BIT(FIELD_HOST) | FIELD_BIT(FIELD_RANK) | FIELD_BIT(FIELD_PID) | FIELD_BIT(FIELD_TID) | \
     FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_SITE) | FIELD_BIT(FIELD_ANNOTATION))
#define KEPT_FIELDS (START_FIELDS | FIELD_BIT(FIELD_UID))

/* Nearly all end at once, so a start is kept as a fragment, in a string, until it is listed. */
static void add_start(json_t *starts, const struct event_view *event)
{
    size_t size = fragment_size(event, KEPT_FIELDS);
    AUTO(free) char *fragment = table_allocate(size);
    fragment_write((uint8_t *)fragment, event, KEPT_FIELDS);
    json_array_append_new(starts, json_stringn_nocheck(fragment, size));
}

static const struct event_view *read_start(const json_t *starts, size_t i, struct event_view *start)
{
    start->present = 0;
    fragment_read((const uint8_t *)json_string_value(json_array_get(starts, i)), start,
                  KEPT_FIELDS);
    return start;
}

/* The newest of its thread; or, if it ended on another, the newest of all. */
static size_t start_of(const json_t *starts, const struct event_view *compilation)
{
    size_t count = json_array_size(starts);
    struct event_view start;
    for (size_t i = count; i > 0 && count - i < SEARCHED_STARTS; i--)
        if (event_number(read_start(starts, i - 1, &start), FIELD_TID) ==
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
    json_object_foreach(pending, key, starts) {
        for (size_t i = 0; i < json_array_size(starts); i++) {
            struct event_view start;
            int64_t process = table_process_key(read_start(starts, i, &start));
            json_t *row = json_pack("{sI}", "process", (json_int_t)process);
            table_copy(row, &start, START_FIELDS);
            json_array_append_new(all, row);
        }
    }
    return table_ordered(all, oldest_first);
}

bool pending_is_reliable(const struct selection *selection)
{
    const field_set shared =
        field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_ANNOTATION);
    return !selection->query.until_us && !*selection->query.grep && !(selection->tested & ~shared);
}
