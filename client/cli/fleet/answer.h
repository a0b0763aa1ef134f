/* The rows of a SELECT, read as they come. */
#pragma once

#include "client/cli/fleet/clickhouse.h"
#include "proto/event.h"

enum {
    ANSWER_MAX_NUMBERS = 2,
};

/* Its user fills in the first part. */
struct answer {
    field_set columns;
    size_t n_numbers; /* the Int64s that follow them */

    /* Returns 1 for more, 0 for enough, or a failure. The event is its to change. */
    int (*take)(struct answer *answer, struct event_view *event, const int64_t *numbers,
                struct error *error);

    struct clickhouse *server;
    struct pile unread, texts;
    size_t next; /* where the row after the one being taken starts */
    int state;
    struct error error;
};

/* Starts the statement: SELECT and its columns. The caller adds the numbers, and the rest. */
void answer_select(const struct answer *answer, struct pile *sql);

/* Ends the statement, and runs it. */
int answer_read(struct answer *answer, struct clickhouse *server, struct pile *sql,
                struct error *error);

/* Within take(): the plain numbers of the rows that are waiting. `*place` starts at `next`. */
bool answer_peek(const struct answer *answer, size_t *place, struct event_view *event);
