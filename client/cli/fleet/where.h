/* What storage/filter.h and storage/roster.h let through, as ClickHouse's SQL. */
#pragma once

#include "client/cli/common/pile.h"
#include "storage/catalog.h"
#include "storage/filter.h"

/* A running process's row is sent again and again. After this long, its host counts as lost. */
#define SILENCE_MAX_US (INT64_C(3600) * 1000000)

struct where {
    const char *database;
    struct filter filter;
    const char *grep;
    struct run run; /* its id is "" for any */
};

/* Each adds FROM, the table and the conditions. Of those on processes, more can follow with AND. */
void where_add_events(struct pile *sql, const struct where *where);
void where_add_processes(struct pile *sql, const struct where *where);

/* Adds `field` = `text`. */
void where_add_text_test(struct pile *sql, enum field_id field, const char *text);
