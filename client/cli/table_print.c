#include "client/cli/table_print.h"

#include <string.h>

#include "base/units.h"

enum {
    COLUMN_MAX_WIDTH = 64, /* a longer value pushes its own line out, and no other */
};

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
