/* cmocka, with what it needs before it, and assertions about errors and lists of names. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <xlact/compiler.h>
#include <xlact/error.h>

/* For the calls inside assert_ok() and assert_refused() to report to. */
extern struct xlact_error failure;
__attribute__((weak)) struct xlact_error failure;

#define assert_ok(call)                              \
    do {                                             \
        int code_ = (call);                          \
        if (code_ != 0)                              \
            fail_msg("%d: %s", code_, failure.text); \
    } while (0)

#define assert_refused(call, code, words)                       \
    do {                                                        \
        *failure.text = '\0';                                   \
        assert_int_equal((call), (code));                       \
        if (!strstr(failure.text, (words)))                     \
            fail_msg("'%s' lacks '%s'", failure.text, (words)); \
    } while (0)

/* The names with spaces between them, until the next call. */
static inline const char *joined(struct xlact_names names)
{
    static char text[1024];
    *text = '\0';
    for (size_t i = 0; i < names.length; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), i ? " %s" : "%s", names.names[i]);
    return text;
}
