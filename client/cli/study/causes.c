#include "client/cli/study/causes.h"

#include <string.h>

#include "base/units.h"
#include "client/cli/common/table.h"
#include "proto/change.h"

enum {
    GROUPS_MAX = 32, /* past it, they are by cause alone */
    VALUES_MAX = 1000,
    LEADING_VALUES = 5,
};

/* The last place is for the latest value, when there are more than fit. */
static void mention(json_t *group, const char *value)
{
    json_t *seen = json_object_get(group, "values");
    if (!seen)
        json_object_set_new(group, "values", seen = json_object());
    if (!*value || json_object_get(seen, value))
        return;
    if (json_object_size(seen) < VALUES_MAX - 1)
        json_object_set_new(seen, value, json_true());
    else
        json_object_set_new(group, "latest", table_string(value));
}

static json_t *group_of(json_t *groups, const struct event_view *event)
{
    const char *cause =
        event_has(event, FIELD_CAUSE) ? cause_name((int)event_number(event, FIELD_CAUSE)) : NULL;
    cause = cause ?: "unknown";
    AUTO(json_decref)
    json_t *changes = event_has(event, FIELD_CHANGES) ? table_parse(event, FIELD_CHANGES) : NULL;
    const json_t *change = json_array_get(changes, 0);
    const char *what = table_text(change, "what"), *where = table_text(change, "where");

    json_t *group = table_find(groups, "cause", cause, "what", what, "where", where, NULL);
    if (!group && json_object_size(groups) >= GROUPS_MAX) {
        what = where = "";
        change = NULL;
    }
    group = group ?: table_row(groups, "cause", cause, "what", what, "where", where, NULL);
    mention(group, table_text(change, "before"));
    mention(group, change ? table_text(change, "after") : event_text(event, FIELD_DETAIL));
    return group;
}

static void settle(struct causes *causes, size_t i)
{
    if (!causes->recent[i].group)
        return;
    table_add(causes->recent[i].group, "count", causes->recent[i].added.count);
    table_add(causes->recent[i].group, "compile_time_us", causes->recent[i].added.compile_time_us);
    causes->recent[i].added = (struct tally){0};
}

void causes_add(struct causes *causes, const struct event_view *event)
{
    uint64_t digest =
        table_digest(event, event_has(event, FIELD_CHANGES) ? FIELD_CHANGES : FIELD_DETAIL,
                     (uint64_t)event_number(event, FIELD_CAUSE));
    size_t i = digest % CAUSES_REMEMBERED;
    if (!causes->recent[i].group || causes->recent[i].digest != digest) {
        settle(causes, i);
        causes->groups = causes->groups ?: json_object();
        causes->recent[i].group = group_of(causes->groups, event);
        causes->recent[i].digest = digest;
    }
    tally_add(&causes->recent[i].added,
              (struct tally){1, MAX(event_number(event, FIELD_COMPILE_TIME_US), 0)});
}

static int by_number(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Sizes are in order of size, and other values as they came. */
static json_t *list_values(const json_t *group)
{
    const char *values[VALUES_MAX], *value;
    size_t count = 0;
    json_t *ignored, *list = json_array();
    json_object_foreach(json_object_get(group, "values"), value, ignored)
        values[count++] = value;
    if (*table_text(group, "latest"))
        values[count++] = table_text(group, "latest");
    if (*table_text(group, "where"))
        qsort(values, count, sizeof *values, by_number);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(values[i]));
    return list;
}

static int cause_number(const char *name)
{
    int64_t number = 0;
    struct error ignored;
    field_parse(FIELD_CAUSE, name, &number, &ignored);
    return (int)number;
}

static json_t *describe(const json_t *group)
{
    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    const char *cause = table_text(group, "cause"), *what = table_text(group, "what");
    words_add(&words, "%s x ", say_count(table_number(group, "count")).text);
    if (*what)
        change_describe(&words, cause_number(cause), what, table_text(group, "where"));
    else
        words_add(&words, "%s", strcmp(cause, "unknown") == 0 ? "cause unknown" : cause);

    const json_t *values = json_object_get(group, "values");
    size_t count = json_array_size(values);
    for (size_t i = 0; i < count; i++) {
        bool after_gap = i == LEADING_VALUES && count > LEADING_VALUES + 2;
        i = after_gap ? count - 1 : i;
        words_add(&words, "%s%s",
                  i == 0      ? ": "
                  : after_gap ? " ... "
                              : ", ",
                  json_string_value(json_array_get(values, i)));
    }
    return table_string(buffer);
}

json_t *causes_finish(struct causes *causes)
{
    for (size_t i = 0; i < CAUSES_REMEMBERED; i++)
        settle(causes, i);
    AUTO(json_decref) json_t *groups = TAKE(causes->groups);
    const char *key;
    json_t *group;
    json_object_foreach(groups, key, group) {
        json_object_set_new(group, "values", list_values(group));
        json_object_del(group, "latest");
        json_object_set_new(group, "text", describe(group));
    }
    return table_sorted(groups, "compile_time_us");
}
