/*
 * Reads back the events that `-o json` prints, and those that a person writes with fewer keys. Text
 * is made valid and cut as the daemon does it. A key that cannot be kept is said once, and left
 * out.
 */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/transfer/json_input.h"

/* Starts zeroed, and then has its input set up. */
struct event_parser {
    int64_t line; /* where the event starts, or where a failure lies */
    struct event_view event;
    void (*notice)(struct event_parser *parser, const char *message);

    char *texts[N_FIELDS];
    size_t capacities[N_FIELDS];
    json_t *noticed;
    struct json_input input;
};

void event_parser_deinit(struct event_parser *parser);

/* Returns 1 with `event` set until the next call, or 0 at the end. */
int event_parser_next(struct event_parser *parser, struct error *error);
