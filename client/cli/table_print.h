/* Rows as aligned text, JSON or CSV, as a reading's options ask. */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/reading.h"

enum cell {
    CELL_TEXT, /* or an array of it */
    CELL_COUNT,
    CELL_DURATION,
    CELL_FIGURE, /* our own text, aligned as a number is */
};

/* A table of these ends in a zeroed one. */
struct column {
    const char *key;
    const char *heading; /* NULL leaves it out of the short format */
    enum cell type;
};

enum {
    TABLE_MAX_COLUMNS = 24,
};

/* Writes what table_spell() gives, for a person. Returns the columns that it fills. */
size_t table_write_text(FILE *out, const json_t *value);

/* One line of text for a person. */
void table_say(const struct reading *reading, const char *indent, const char *text);
void table_say_heading(const struct reading *reading, const char *text);

/* Aligned under a heading, as -n and -r ask; `usual_lines` unless they do. Nothing if empty. */
void table_print(const struct reading *reading, const struct column *columns, const json_t *rows,
                 int64_t usual_lines);

/* The same, with no blank line before it. */
void table_print_alone(const struct reading *reading, const struct column *columns,
                       const json_t *rows, int64_t usual_lines);

/* Removes the sorted rows that would not be printed. Returns how many, for table_print_more(). */
size_t table_trim(const struct reading *reading, json_t *rows, int64_t usual_lines);
void table_print_more(const struct reading *reading, size_t count);

/* Warns a person if the rows of table_process() come from several runs. */
void table_print_runs(const struct reading *reading, json_t *processes);

/* For JSON and CSV. The rows of several arrays may follow one header. */
void table_print_header(const struct reading *reading, const struct column *columns);
void table_print_record(const struct reading *reading, const struct column *columns,
                        const json_t *row);
void table_print_records(const struct reading *reading, const struct column *columns,
                         const json_t *rows);
