/*
 * An event's fields as ClickHouse's columns, and rows of them in its format RowBinary. A field that
 * does not apply is NULL, or '' if it is text. An enum is its name.
 */
#pragma once

#include <sys/types.h>

#include "client/cli/common/pile.h"
#include "proto/event.h"

/* What an event's row says of its process. None of it changes once it has events. */
#define COLUMNS_SHARED                                                         \
    (FIELD_BIT(FIELD_PRODUCER) | FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_RUN) | \
     FIELD_BIT(FIELD_HOST))

/* The rest is in the process's row alone. */
#define COLUMNS_DESCRIBING (field_sets.home[HOME_PROCESS] & ~COLUMNS_SHARED)

#define COLUMNS_OF_EVENTS (EVENT_FIELDS & ~COLUMNS_DESCRIBING)
#define COLUMNS_OF_PROCESSES                                                                \
    (field_sets.home[HOME_PROCESS] | (ALL_FIELDS & ~EVENT_FIELDS) | FIELD_BIT(FIELD_TIME) | \
     FIELD_BIT(FIELD_DURATION_US) | FIELD_BIT(FIELD_DROPPED))

bool column_is_string(enum field_id id);
bool column_is_nullable(enum field_id id);

/* These add SQL. */
void column_add_name(struct pile *sql, enum field_id id);
void column_add_value(struct pile *sql, enum field_id id, const struct value *value);
void columns_add_names(struct pile *sql, field_set set);
void columns_add_definitions(struct pile *sql, field_set set);

void columns_write_row(struct pile *rows, const struct event_view *event, field_set set);

/*
 * Reads a row, and returns its size, 0 if it is not all there, or -EBADMSG. The event borrows from
 * `texts`, which is emptied first. With none, only its plain numbers are read.
 */
ssize_t columns_read_row(const char *bytes, size_t size, field_set set, struct event_view *event,
                         struct pile *texts);
