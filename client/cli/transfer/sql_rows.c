#include "client/cli/transfer/sql_rows.h"

#include <math.h>
#include <string.h>

#include "client/cli/common/table.h"
#include "storage/inquiry.h"

enum {
    /* The short format is aligned by the first rows, which wait in memory. */
    MEASURED_ROWS = 1000,
    MEASURED_BYTES = 4 << 20,
    COLUMN_MAX_WIDTH = 64,
};

/* A value as text. */
struct datum {
    int type;
    size_t size;
    char *text;
};

struct grid {
    const struct output *output;
    size_t n_columns;
    struct datum *names;
    size_t *widths;
    bool *is_text; /* a column of numbers alone is aligned to the right */
};

static struct datum datum_of(int type, const void *text, size_t size)
{
    return (struct datum){type, size, memcpy(table_allocate(size), text ?: "", size)};
}

/* The shortest that reads back the same. JSON has no infinity, but a number too large is read so.
 */
static struct datum spell_real(double number)
{
    char text[40];
    snprintf(text, sizeof text, number < 0 ? "-9e999" : "9e999");
    for (int digits = 15; isfinite(number) && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    size_t size = strlen(text);
    if (!strpbrk(text, ".e"))
        size = (size_t)(stpcpy(text + size, ".0") - text);
    return datum_of(SQLITE_FLOAT, text, size);
}

static struct datum spell_blob(const uint8_t *bytes, size_t size)
{
    struct datum datum = {SQLITE_BLOB, 2 * size + 3, table_allocate(2 * size + 4)};
    char *at = stpcpy(datum.text, "x'");
    for (size_t i = 0; i < size; i++) {
        *at++ = "0123456789abcdef"[bytes[i] >> 4];
        *at++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *at = '\'';
    return datum;
}

static struct datum read_datum(sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_FLOAT)
        return spell_real(sqlite3_column_double(row, column));
    const uint8_t *bytes =
        type == SQLITE_BLOB ? sqlite3_column_blob(row, column) : sqlite3_column_text(row, column);
    size_t size = bytes ? (size_t)sqlite3_column_bytes(row, column) : 0;
    return type == SQLITE_BLOB ? spell_blob(bytes, size) : datum_of(type, bytes, size);
}

static struct datum *read_row(const struct grid *grid, sqlite3_stmt *statement)
{
    struct datum *row = table_allocate(grid->n_columns * sizeof *row);
    for (size_t i = 0; i < grid->n_columns; i++)
        row[i] = read_datum(statement, (int)i);
    return row;
}

static void free_row(const struct grid *grid, struct datum *row)
{
    for (size_t i = 0; i < grid->n_columns; i++)
        free(row[i].text);
    free(row);
}

/* A second `name` is `name:2`, since a reader of JSON would keep only one of them. */
static struct datum *read_names(const struct grid *grid, sqlite3_stmt *statement)
{
    struct datum *names = table_allocate(grid->n_columns * sizeof *names);
    AUTO(json_decref) json_t *taken = json_object();
    for (size_t i = 0; i < grid->n_columns; i++) {
        const char *name = sqlite3_column_name(statement, (int)i) ?: "";
        char *text = table_allocate(strlen(name) + 16), *end = stpcpy(text, name);
        for (int repeat = 2; json_object_get(taken, text); repeat++)
            snprintf(end, 16, ":%d", repeat);
        json_object_set_new_nocheck(taken, text, json_true());
        names[i] = (struct datum){SQLITE_TEXT, strlen(text), text};
    }
    return names;
}

static bool is_text(const struct datum *datum)
{
    return datum->type == SQLITE_TEXT || datum->type == SQLITE_BLOB;
}

static void write_record(const struct grid *grid, const struct datum *row)
{
    FILE *out = grid->output->out;
    bool json = grid->output->format == FORMAT_JSON;
    for (size_t i = 0; i < grid->n_columns; i++) {
        fputs(i > 0 ? "," : json ? "{" : "", out);
        if (json) {
            text_write(out, grid->names[i].text, grid->names[i].size, TEXT_JSON);
            fputs(row[i].type == SQLITE_NULL ? ":null" : ":", out);
        }
        if (is_text(&row[i]))
            text_write(out, row[i].text, row[i].size, json ? TEXT_JSON : TEXT_CSV);
        else
            fwrite(row[i].text, 1, row[i].size, out);
    }

    /* Readers of CSV skip a blank line. */
    bool is_blank = grid->n_columns == 1 && row[0].size == 0;
    fputs(json ? "}\n" : is_blank ? "\"\"\n" : "\n", out);
}

static void write_aligned(const struct grid *grid, const struct datum *row)
{
    FILE *out = grid->output->out;
    size_t gap = 0;
    for (size_t i = 0; i < grid->n_columns; i++, gap += 2) {
        size_t used = text_width(row[i].text, row[i].size);
        size_t padding = MAX(grid->widths[i], used) - used;
        gap += grid->is_text[i] ? 0 : padding;
        if (row[i].size > 0) {
            fprintf(out, "%*s", (int)gap, "");
            text_write(out, row[i].text, row[i].size, TEXT_TERMINAL);
            gap = 0;
        }
        gap += grid->is_text[i] ? padding : 0;
    }
    putc('\n', out);
}

static void write_row(const struct grid *grid, const struct datum *row)
{
    (grid->output->format == FORMAT_SHORT ? write_aligned : write_record)(grid, row);
}

static void write_heading(const struct grid *grid)
{
    const struct output *output = grid->output;
    bool bold = output->colour && output->format == FORMAT_SHORT;
    fputs(bold ? "\033[1m" : "", output->out);
    if (output->format != FORMAT_JSON)
        write_row(grid, grid->names);
    fputs(bold ? "\033[0m" : "", output->out);
}

/* Returns the bytes of its values. */
static size_t measure(struct grid *grid, const struct datum *row)
{
    size_t size = 0;
    for (size_t i = 0; i < grid->n_columns; i++) {
        size_t used = text_width(row[i].text, row[i].size);
        grid->widths[i] = MAX(grid->widths[i], used <= COLUMN_MAX_WIDTH ? used : 0);
        grid->is_text[i] |= row != grid->names && is_text(&row[i]);
        size += row[i].size;
    }
    return size;
}

static int print_all(struct reading *reading, struct grid *grid, sqlite3_stmt *statement,
                     struct error *error)
{
    struct datum *first[MEASURED_ROWS];
    size_t count = 0, size = measure(grid, grid->names);
    int r = 1;
    while (count < MEASURED_ROWS && size < MEASURED_BYTES &&
           (r = inquiry_step(statement, error)) > 0)
        size += measure(grid, first[count++] = read_row(grid, statement));

    if (r >= 0) {
        reading_open_output(reading);
        write_heading(grid);
    }
    for (size_t i = 0; i < count; i++) {
        if (r >= 0)
            write_row(grid, first[i]);
        free_row(grid, first[i]);
    }
    while (r > 0 && !ferror(reading->output.out) && (r = inquiry_step(statement, error)) > 0) {
        struct datum *row = read_row(grid, statement);
        write_row(grid, row);
        free_row(grid, row);
    }
    return MIN(r, 0);
}

int sql_rows_print(struct reading *reading, sqlite3_stmt *statement, struct error *error)
{
    size_t count = (size_t)sqlite3_column_count(statement);
    AUTO(free) size_t *widths = calloc(count, sizeof *widths);
    AUTO(free) bool *texts = calloc(count, sizeof *texts);
    if (!widths || !texts)
        return fail_memory(error);
    struct grid grid = {&reading->output, count, .widths = widths, .is_text = texts};
    grid.names = read_names(&grid, statement);
    int r = print_all(reading, &grid, statement, error);
    free_row(&grid, grid.names);
    return r;
}
