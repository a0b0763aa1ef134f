/*
 * The parts of an event that are lists and trees, as JSON, which is how they are stored and
 * printed. A message's own field names are the keys, and its text is made valid like any other.
 */
#pragma once

#include "proto/event.h"

/* The whole of `message`, or only its repeated field `list`. A NULL message gives no value. */
struct json_part {
    enum field_id field;
    const ProtobufCMessage *message;
    const char *list;
    bool pairs; /* the list is an object: each element's first field is a key to its second */
};

/*
 * Sets the fields, and returns the memory that they borrow, for the caller to free. NULL if they
 * are past EVENT_MAX_JSON_BYTES together, or memory is short.
 */
char *json_set_fields(struct event_view *event, const struct json_part *parts, size_t count);
