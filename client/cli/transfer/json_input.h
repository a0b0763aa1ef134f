/*
 * Cuts a stream of JSON objects into keys and values, with the line of each, in bounded memory. The
 * objects may be one a line, spread over lines, or in arrays; in UTF-8, or UTF-16 after a BOM. It
 * only finds where a value ends, and leaves what is in it to the caller.
 */
#pragma once

#include <iconv.h>
#include <stdbool.h>

#include "base/error.h"
#include "proto/frame.h"

enum {
    JSON_INPUT_BUFFER_BYTES = 64 << 10,
};

/* As it was written, with a NUL after it. */
struct token {
    char *text;
    size_t size, capacity;
    bool is_plain; /* a string of printable ASCII with no escape */
};

struct json_input {
    int fd;
    int64_t line; /* of what was last returned, or of a failure */
    struct token key, value;

    int64_t next_line;
    int failure; /* of reading */
    bool is_utf16, in_array, needs_comma, has_member;
    iconv_t converter;
    const uint8_t *at, *end;
    size_t raw_size;
    uint8_t raw[JSON_INPUT_BUFFER_BYTES], converted[2 * JSON_INPUT_BUFFER_BYTES];
};

/* `head` is the stream's first bytes, which have been read already: at least two, if it has two. */
int json_input_init(struct json_input *input, int fd, struct bytes head, struct error *error);
void json_input_deinit(struct json_input *input);

/* Enters the next object. Returns 1, or 0 at the end. */
int json_input_object(struct json_input *input, struct error *error);

/* Sets `key` and `value`, and returns 1; or leaves the object, and returns 0. */
int json_input_member(struct json_input *input, struct error *error);
