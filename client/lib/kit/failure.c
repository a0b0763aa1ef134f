/* <xlact/error.h>. Load errors have room set aside, so that running out of memory is kept too. */
#include "client/lib/kit/failure.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static struct {
    _Atomic int code; /* stored last */
    struct xlact_error error;
} load_errors[XLACT_MAX_LOAD_ERRORS];

static _Atomic size_t load_error_count;

int xlact_fail(struct xlact_error *error, int code, const char *format, ...)
{
    if (!error)
        return code;
    struct xlact_error formatted;
    va_list arguments;
    va_start(arguments, format);
    if (!format || vsnprintf(formatted.text, sizeof formatted.text, format, arguments) < 0)
        *formatted.text = '\0';
    va_end(arguments);
    *error = formatted;
    return code;
}

void xlact_keep_load_error_(int code, const struct xlact_error *error, const char *file, int line)
{
    size_t i = load_error_count++;
    if (i < XLACT_MAX_LOAD_ERRORS)
        load_errors[i].code =
            xlact_fail(&load_errors[i].error, code, "%s:%d: %s", file, line, error->text);
}

int xlact_load_error(size_t index, struct xlact_error *error)
{
    size_t count = load_error_count;
    if (index >= count || index > XLACT_MAX_LOAD_ERRORS)
        return 0;
    if (index == XLACT_MAX_LOAD_ERRORS)
        return refuse(error, -EOVERFLOW, "%zu more registrations failed", count - index);
    int code = load_errors[index].code;
    return code ? refuse(error, code, "%s", load_errors[index].error.text) : 0;
}
