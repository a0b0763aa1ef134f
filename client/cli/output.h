/* Events in the three formats. Write errors are left for ferror(). */
#pragma once

#include "base/text.h"
#include "base/timestamp.h"
#include "proto/event.h"

enum format {
    FORMAT_SHORT,
    FORMAT_JSON,
    FORMAT_CSV,
};

struct output {
    FILE *out;
    enum format format;
    bool colour;
    struct timestamp timestamp;
    size_t source_width, name_width; /* of the short format's columns, which only ever widen */
};

int output_parse_format(const char *text, enum format *format, struct error *error);

void output_begin(struct output *output);
void output_event(struct output *output, const struct event_view *event);

/* One value that is present, as the format spells it. */
void output_value(struct output *output, enum field_id id, const struct value *value);

void output_short_event(struct output *output, const struct event_view *event);
