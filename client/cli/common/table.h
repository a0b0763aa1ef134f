/*
 * The rows of an answer. Each is a JSON object, and they are gathered in another under keys that
 * make equal rows meet. The command ends with a message if jansson runs out of memory.
 */
#pragma once

#include <jansson.h>

#include "base/words.h"
#include "client/cli/common/command.h"
#include "proto/event.h"

DEFINE_AUTO(json_t *, json_decref)

enum {
    SENTENCE_MAX_BYTES = 8192,
};

/* malloc() that ends the command as jansson does. */
void *table_allocate(size_t size) __attribute__((returns_nonnull, malloc));

/* Doubles an array that is full, or starts one. */
void *table_grow(void *items, size_t *capacity, size_t item_size) __attribute__((returns_nonnull));

/* New strings, which are valid whatever the text was. */
json_t *table_string(const char *text);
json_t *table_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "", 0 and false for what is not there. */
const char *table_text(const json_t *row, const char *key);
int64_t table_number(const json_t *row, const char *key);
bool table_flag(const json_t *row, const char *key);

/* Sets those of the fields that the event has, under their names. A time stays a number. */
void table_copy(json_t *row, const struct event_view *event, field_set set);

/* For tables that are too hot for jansson. Neither can be foreseen by whoever made the event. */
uint64_t table_digest(const struct event_view *event, enum field_id text, uint64_t earlier);
int64_t table_process_key(const struct event_view *event);

void table_add(json_t *row, const char *key, int64_t amount);

/* The array at `key`, which is added if it is not there. */
json_t *table_list(json_t *row, const char *key);

/* Appends to that array, which must be short, unless the text is in it already. */
void table_mention(json_t *row, const char *key, const char *text);

/* The row with these labels, which are keys and texts in turn. It is added if it is new. */
json_t *table_row(json_t *rows, ...) __attribute__((sentinel));

/* The same, but NULL if it is new. */
json_t *table_find(const json_t *rows, ...) __attribute__((sentinel));

/* The row of the event's process, which has its `producer`. */
json_t *table_process(json_t *rows, const struct event_view *event);

/* A new reference to a field that is JSON, or NULL, which jansson's readers take as empty. */
json_t *table_parse(const struct event_view *event, enum field_id field);

/* A new array of the rows of an object or an array, the largest `key` first and else in order. */
json_t *table_sorted(json_t *rows, const char *key);

/* The same, in the order of a function that returns what strcmp() does. */
json_t *table_ordered(json_t *rows, int (*compare)(const json_t *a, const json_t *b));

/* Compares two rows by a text or a number. */
int table_compare(const json_t *a, const json_t *b, const char *key);

/* Text, or an array of it with commas between. The caller frees it. */
char *table_spell(const json_t *value);
