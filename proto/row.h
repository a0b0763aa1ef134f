/* The answer to a query: where its rows go, and how they travel from the daemon to the command. */
#pragma once

#include "proto/event.h"
#include "proto/frame.h"

/* An event, or a share of the total for one value of a field. */
struct row {
    const struct event_view *event;
    field_set fresh;    /* the other fields are as they were in the last row that had them */
    struct tally tally; /* of a total */
};

struct sink {
    /* The row is borrowed for the call. False asks for a pause. */
    bool (*row)(struct sink *sink, const struct row *row);
    void (*notice)(struct sink *sink, const char *message);
};

/* The room that row_put() needs. */
size_t row_bound(const struct row *row);

/* Writes a whole Reply, in the columns of this build's fields, and returns its end. */
uint8_t *row_put(uint8_t *out, const struct row *row);

enum {
    ROW_MAX_COLUMNS = 64,
};

/* Turns replies back into events, leaving out the columns that only a newer daemon has. */
struct row_reader {
    int fields[ROW_MAX_COLUMNS]; /* by column; -1 for one that is not known */
    field_set valued;
    char *texts[N_FIELDS];
    struct event_view event;
};

/* Starts zeroed, and again with each connection's Columns. */
void row_reader_start(struct row_reader *reader, const Wire__Columns *columns);
void row_reader_deinit(struct row_reader *reader);

/* The row holds until the next call. Returns 0, -EBADMSG or -ENOMEM. */
int row_reader_read(struct row_reader *reader, const Wire__Row *message, struct row *row);
