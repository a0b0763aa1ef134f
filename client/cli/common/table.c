#include "client/cli/common/table.h"

#include <stdarg.h>
#include <string.h>

#include "base/hash.h"
#include "client/cli/common/spelling.h"

static void *or_exit(void *memory)
{
    if (!memory) {
        say("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *table_allocate(size_t size)
{
    return or_exit(malloc(size ?: 1));
}

void *table_grow(void *items, size_t *capacity, size_t item_size)
{
    *capacity = MAX(2 * *capacity, 4);
    return or_exit(reallocarray(items, *capacity, item_size));
}

__attribute__((constructor)) static void never_fail_silently(void)
{
    json_set_alloc_funcs(table_allocate, free);
}

json_t *table_string(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    size_t size = strlen(text);
    AUTO(free) char *clean = table_allocate(text_clean_capacity(size, SIZE_MAX / 4));
    return json_stringn(clean, text_clean(clean, (const uint8_t *)text, size, SIZE_MAX / 4));
}

json_t *table_format(const char *format, ...)
{
    char text[SENTENCE_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return table_string(text);
}

const char *table_text(const json_t *row, const char *key)
{
    return json_string_value(json_object_get(row, key)) ?: "";
}

int64_t table_number(const json_t *row, const char *key)
{
    return json_integer_value(json_object_get(row, key));
}

bool table_flag(const json_t *row, const char *key)
{
    return json_is_true(json_object_get(row, key));
}

static json_t *value_of(const struct event_view *event, enum field_id id)
{
    const struct value *value = &event->values[id];
    char digits[SPELLING_BYTES];
    switch (fields[id].type) {
    case TYPE_TEXT:
        return table_string(value->text);
    case TYPE_JSON:
        return table_parse(event, id);
    case TYPE_BOOLEAN:
        return json_boolean(value->number);
    case TYPE_HEX:
    case TYPE_ENUM:
        return json_string(spell_field(id, value->number, digits));
    default:
        return json_integer(value->number);
    }
}

void table_copy(json_t *row, const struct event_view *event, field_set set)
{
    FOR_EACH_FIELD(id, event->present & set)
        json_object_set_new(row, fields[id].name, value_of(event, id));
}

uint64_t table_digest(const struct event_view *event, enum field_id text, uint64_t earlier)
{
    size_t length = event_has(event, text) ? event->values[text].length : 0;
    return XXH3_64bits_withSeed(event_text(event, text), length, earlier + hash_seed());
}

int64_t table_process_key(const struct event_view *event)
{
    const int64_t key[] = {event_number(event, FIELD_UID), event_number(event, FIELD_PRODUCER)};
    return (int64_t)XXH3_64bits_withSeed(key, sizeof key, hash_seed());
}

void table_add(json_t *row, const char *key, int64_t amount)
{
    json_t *number = json_object_get(row, key);
    if (json_integer_set(number, saturating_add(json_integer_value(number), amount)) < 0)
        json_object_set_new(row, key, json_integer(amount));
}

json_t *table_list(json_t *row, const char *key)
{
    if (!json_object_get(row, key))
        json_object_set_new(row, key, json_array());
    return json_object_get(row, key);
}

void table_mention(json_t *row, const char *key, const char *text)
{
    json_t *list = table_list(row, key), *each;
    size_t i;
    json_array_foreach(list, i, each)
        if (strcmp(json_string_value(each) ?: "", text) == 0)
            return;
    json_array_append_new(list, json_string(text));
}

enum {
    LABELS_MAX = 8,
};

static json_t *find_row(json_t *rows, bool add, va_list arguments)
{
    const char *labels[2 * LABELS_MAX + 1];
    size_t count = 0, size = 0;
    while ((labels[count] = va_arg(arguments, const char *)))
        size += strlen(labels[count++]) + 1;

    AUTO(free) char *key = table_allocate(size);
    for (size_t i = 0, used = 0; i < count; i++)
        used = (size_t)(stpcpy(key + used, labels[i]) + 1 - key);
    json_t *row = json_object_getn(rows, key, size);
    if (row || !add)
        return row;
    json_object_setn_new_nocheck(rows, key, size, row = json_object());
    for (size_t i = 0; i + 1 < count; i += 2)
        json_object_set_new(row, labels[i], table_string(labels[i + 1]));
    return row;
}

json_t *table_row(json_t *rows, ...)
{
    va_list arguments;
    va_start(arguments, rows);
    json_t *row = find_row(rows, true, arguments);
    va_end(arguments);
    return row;
}

json_t *table_find(const json_t *rows, ...)
{
    va_list arguments;
    va_start(arguments, rows);
    json_t *row = find_row((json_t *)rows, false, arguments);
    va_end(arguments);
    return row;
}

/* One user cannot speak for another's process by taking its id. */
json_t *table_process(json_t *rows, const struct event_view *event)
{
    char producer[SPELLING_BYTES], uid[SPELLING_BYTES];
    return table_row(rows, "producer",
                     spell_field(FIELD_PRODUCER, event_number(event, FIELD_PRODUCER), producer),
                     "uid", spell_decimal(event_number(event, FIELD_UID), uid), "run",
                     event_text(event, FIELD_RUN), NULL);
}

json_t *table_parse(const struct event_view *event, enum field_id field)
{
    return json_loads(event_text(event, field), 0, NULL);
}

struct ranked {
    int64_t number;
    size_t place;
    json_t *row;
};

typedef int row_order(const json_t *a, const json_t *b);

static int largest_first(const void *left, const void *right, void *tie_breaker)
{
    const struct ranked *a = left, *b = right;
    row_order *compare = *(row_order **)tie_breaker;
    if (a->number != b->number)
        return a->number < b->number ? 1 : -1;
    return (compare ? compare(a->row, b->row) : 0) ?: a->place > b->place ? 1 : -1;
}

static json_t *sort(json_t *rows, const char *key, row_order *compare)
{
    size_t count = json_object_size(rows) + json_array_size(rows);
    AUTO(free) struct ranked *ranks = table_allocate(count * sizeof *ranks);
    void *place = json_object_iter(rows);
    for (size_t i = 0; i < count; i++, place = json_object_iter_next(rows, place)) {
        json_t *row = place ? json_object_iter_value(place) : json_array_get(rows, i);
        ranks[i] = (struct ranked){table_number(row, key), i, row};
    }
    qsort_r(ranks, count, sizeof *ranks, largest_first, &compare);
    json_t *sorted = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(sorted, ranks[i].row);
    return sorted;
}

json_t *table_sorted(json_t *rows, const char *key)
{
    return sort(rows, key, NULL);
}

json_t *table_ordered(json_t *rows, row_order *compare)
{
    return sort(rows, "", compare);
}

int table_compare(const json_t *a, const json_t *b, const char *key)
{
    int64_t left = table_number(a, key), right = table_number(b, key);
    return strcmp(table_text(a, key), table_text(b, key)) ?: (left > right) - (left < right);
}

char *table_spell(const json_t *value)
{
    if (json_is_boolean(value))
        return strdup(json_is_true(value) ? "yes" : "no");
    if (!json_is_array(value))
        return strdup(json_string_value(value) ?: "");
    char *text = NULL;
    size_t size, i;
    json_t *each;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    json_array_foreach(value, i, each)
        fprintf(out, "%s%s", i ? ", " : "", json_string_value(each) ?: "");
    fclose(out);
    return text;
}
