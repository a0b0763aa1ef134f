/* Other people's text: made valid on the way in, and harmless on the way out. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Marks text that was cut. */
#define TEXT_ELLIPSIS "\xe2\x80\xa6"

/* The size of the byte order mark that an editor may have put before a file's text, or 0. */
static inline size_t text_mark_bytes(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* The room that text_clean() may need for `size` bytes of input. */
static inline size_t text_clean_capacity(size_t size, size_t limit)
{
    return (3 * size < limit ? 3 * size : limit) + sizeof TEXT_ELLIPSIS;
}

/*
 * Copies `in` as a C string of valid UTF-8 and returns its length. Invalid bytes and NULs become
 * U+FFFD. Past `limit` bytes it is cut between characters and ends in TEXT_ELLIPSIS.
 */
size_t text_clean(char *out, const uint8_t *in, size_t size, size_t limit);

enum text_style {
    TEXT_TERMINAL,  /* one line, with control characters spelled out */
    TEXT_JSON,      /* a string, with its quotes */
    TEXT_JSON_CODE, /* text that is JSON already */
    TEXT_CSV,       /* a cell that no spreadsheet takes for a formula */
};

void text_write(FILE *out, const char *text, size_t size, enum text_style style);

/* The columns that TEXT_TERMINAL fills. */
size_t text_width(const char *text, size_t size);

/* Writes "prefix: text" as one harmless line on stderr. */
void text_complain(const char *prefix, const char *text);
