/* Failures that every part of the kit words alike. */
#pragma once

#include <errno.h>

#include <xlact/error.h>

/* Shows the code to the compiler and to analyzers, which cannot see into xlact_fail(). */
#define refuse(error, code, ...) (xlact_fail((error), 0, __VA_ARGS__), (code))

#define refuse_memory(error) refuse((error), -ENOMEM, "out of memory")
#define refuse_null(error, what) refuse((error), -EINVAL, "%s is NULL", (what))
