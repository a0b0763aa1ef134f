#include "client/cli/table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/hash.h"
#include "base/units.h"

enum {
    COLUMN_MAX_WIDTH = 64, /* a longer value pushes its own line out, and no other */
};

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
    switch (fields[id].type) {
    case TYPE_TEXT:
        return table_string(value->text);
    case TYPE_JSON:
        return table_parse(event, id);
    case TYPE_BOOLEAN:
        return json_boolean(value->number);
    case TYPE_HEX:
        return table_format("%016" PRIx64, value->number);
    case TYPE_ENUM:
        return field_choice(id, value->number) ? json_string(field_choice(id, value->number))
                                               : table_format("%" PRId64, value->number);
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
    char producer[24], uid[24];
    snprintf(producer, sizeof producer, "%016" PRIx64, event_number(event, FIELD_PRODUCER));
    snprintf(uid, sizeof uid, "%" PRId64, event_number(event, FIELD_UID));
    return table_row(rows, "producer", producer, "uid", uid, "run", event_text(event, FIELD_RUN),
                     NULL);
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

size_t table_write_text(FILE *out, const json_t *value)
{
    AUTO(free) char *text = table_spell(value);
    size_t size = text ? strlen(text) : 0;
    if (out && text)
        text_write(out, text, size, TEXT_TERMINAL);
    return text ? text_width(text, size) : 0;
}

void table_say(const struct reading *reading, const char *indent, const char *text)
{
    fputs(indent, reading->output.out);
    text_write(reading->output.out, text, strlen(text), TEXT_TERMINAL);
    putc('\n', reading->output.out);
}

void table_say_heading(const struct reading *reading, const char *text)
{
    fputs(reading->output.colour ? "\033[1m" : "", reading->output.out);
    text_write(reading->output.out, text, strlen(text), TEXT_TERMINAL);
    fputs(reading->output.colour ? "\033[0m\n" : "\n", reading->output.out);
}

/* With no `out` it only measures. With no `row` it is the heading. */
static size_t write_cell(FILE *out, const struct column *column, const json_t *row, size_t width)
{
    if (column->type == CELL_TEXT && row)
        return table_write_text(out, json_object_get(row, column->key));
    int64_t number = table_number(row, column->key);
    struct phrase phrase = column->type == CELL_COUNT ? say_count(number) : say_duration(number);
    const char *text = !row                          ? column->heading
                       : column->type == CELL_FIGURE ? table_text(row, column->key)
                                                     : phrase.text;
    size_t used = text_width(text, strlen(text));
    size_t padding = column->type != CELL_TEXT && width > used ? width - used : 0;
    if (out)
        fprintf(out, "%*s%s", (int)padding, "", text);
    return padding + used;
}

static void write_line(FILE *out, const struct column *columns, const size_t *widths,
                       const json_t *row)
{
    size_t gap = 2;
    for (size_t i = 0; columns[i].key; i++) {
        if (!columns[i].heading)
            continue;
        size_t used = write_cell(NULL, &columns[i], row, widths[i]);
        if (used > 0) {
            fprintf(out, "%*s", (int)gap, "");
            write_cell(out, &columns[i], row, widths[i]);
            gap = 0;
        }
        gap += MAX(widths[i], used) - used + 2;
    }
    putc('\n', out);
}

static size_t rows_shown(const struct reading *reading, const json_t *rows, int64_t usual_lines)
{
    return MIN(json_array_size(rows), reading_lines(reading, usual_lines));
}

static const json_t *row_at(const struct reading *reading, const json_t *rows, size_t i)
{
    return json_array_get(rows, reading->reverse ? json_array_size(rows) - 1 - i : i);
}

void table_print(const struct reading *reading, const struct column *columns, const json_t *rows,
                 int64_t usual_lines)
{
    if (rows_shown(reading, rows, usual_lines) > 0)
        putc('\n', reading->output.out);
    table_print_alone(reading, columns, rows, usual_lines);
}

void table_print_alone(const struct reading *reading, const struct column *columns,
                       const json_t *rows, int64_t usual_lines)
{
    size_t count = rows_shown(reading, rows, usual_lines), widths[TABLE_MAX_COLUMNS] = {0};
    if (count == 0)
        return;
    for (size_t c = 0; columns[c].key; c++) {
        for (size_t i = 0; columns[c].heading && i <= count; i++) {
            size_t used =
                write_cell(NULL, &columns[c], i < count ? row_at(reading, rows, i) : NULL, 0);
            widths[c] = MAX(widths[c], used <= COLUMN_MAX_WIDTH ? used : 0);
        }
    }

    FILE *out = reading->output.out;
    fputs(reading->output.colour ? "\033[1m" : "", out);
    write_line(out, columns, widths, NULL);
    fputs(reading->output.colour ? "\033[0m" : "", out);
    for (size_t i = 0; i < count; i++)
        write_line(out, columns, widths, row_at(reading, rows, i));
    table_print_more(reading, json_array_size(rows) - count);
}

size_t table_trim(const struct reading *reading, json_t *rows, int64_t usual_lines)
{
    size_t before = json_array_size(rows);
    size_t count =
        rows_shown(reading, rows, reading->output.format == FORMAT_SHORT ? usual_lines : INT64_MAX);
    for (size_t i = 0; reading->reverse && i < count; i++)
        json_array_set(rows, i, json_array_get(rows, before - count + i));
    while (json_array_size(rows) > count)
        json_array_remove(rows, json_array_size(rows) - 1);
    return before - count;
}

void table_print_more(const struct reading *reading, size_t count)
{
    if (count > 0)
        fprintf(reading->output.out, "  and %s more: see -n all\n", say_count((int64_t)count).text);
}

void table_print_runs(const struct reading *reading, json_t *processes)
{
    AUTO(json_decref) json_t *runs = json_object();
    const char *key;
    json_t *process;
    json_object_foreach(processes, key, process)
        table_row(runs, "run", table_text(process, "run"), NULL);
    if (json_object_size(runs) > 1)
        fprintf(reading->output.out, "This adds up %s runs; for one, give --run last.\n",
                say_count((int64_t)json_object_size(runs)).text);
}

void table_print_header(const struct reading *reading, const struct column *columns)
{
    for (; reading->output.format == FORMAT_CSV && columns->key; columns++)
        fprintf(reading->output.out, "%s%c", columns->key, columns[1].key ? ',' : '\n');
}

static void write_value(FILE *out, const json_t *value, enum text_style style)
{
    bool is_text = json_is_string(value) ||
                   (json_is_array(value) && !json_is_object(json_array_get(value, 0)));
    AUTO(free)
    char *text = is_text ? table_spell(value) : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (text)
        text_write(out, text, strlen(text), json_is_number(value) ? TEXT_JSON_CODE : style);
}

void table_print_record(const struct reading *reading, const struct column *columns,
                        const json_t *row)
{
    FILE *out = reading->output.out;
    if (reading->output.format == FORMAT_JSON)
        write_value(out, row, TEXT_JSON_CODE);
    for (size_t i = 0; reading->output.format == FORMAT_CSV && columns[i].key; i++) {
        fputs(i ? "," : "", out);
        write_value(out, json_object_get(row, columns[i].key), TEXT_CSV);
    }
    putc('\n', out);
}

void table_print_records(const struct reading *reading, const struct column *columns,
                         const json_t *rows)
{
    for (size_t i = 0, count = rows_shown(reading, rows, INT64_MAX); i < count; i++)
        table_print_record(reading, columns, row_at(reading, rows, i));
}
