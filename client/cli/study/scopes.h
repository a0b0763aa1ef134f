/* An annotation as the scopes that it is made of. "step 811" and "step 812" are one, "step". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct scope_name {
    const char *text;
    size_t length;      /* without its number */
    const char *digits; /* of that; NULL if it has none */
};

/* Takes the outermost scope off `*annotation`. False if there is none. */
bool scope_next(const char **annotation, struct scope_name *scope);

/* -1 if it has none. */
int64_t scope_number(const struct scope_name *scope);

/* The annotation without its numbers. The caller frees it. */
char *scopes_generalize(const char *annotation);

/* Cuts `shared`, which has no numbers, down to the scopes that `annotation` is under too. */
void scopes_narrow(char *shared, const char *annotation);
