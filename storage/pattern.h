/* A regular expression from a user, which gets a bounded time and memory for each text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct pattern;

/* It does unless it has a capital. */
bool pattern_ignores_case(const char *text);

/* Returns -EINVAL for a bad one. */
int pattern_new(const char *text, struct pattern **made, struct error *error);
void pattern_free(struct pattern *pattern);

/* Returns 1, 0, or -E2BIG if the pattern is too costly for this text. */
int pattern_search(struct pattern *pattern, const char *text, size_t length);
