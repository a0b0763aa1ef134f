/*
 * Failures in words, for <xlact/pipeline.h>, <xlact/registry.h> and <xlact/jit_level.h>.
 *
 * A function that takes a `struct xlact_error` returns 0 or -errno, and on failure leaves in it a
 * sentence that names what failed and why. Pass NULL to go without.
 */
#ifndef XLACT_ERROR_H
#define XLACT_ERROR_H

#include <xlact.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This one never grows. A longer sentence is cut. */
struct xlact_error {
    char text[1024];
};

/* Returns `code`, so that it is the whole of a failure. The arguments may point into `error`. */
XLACT_API int xlact_fail(struct xlact_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Registrations at load time */

#define XLACT_MAX_LOAD_ERRORS 32

/*
 * An XLACT_REGISTER_ macro has nobody to return to, so its failure is kept. This returns the code
 * of the failure at `index`, with its file and line in the text, or 0 past the last one. If there
 * were more than the limit, one more entry, -EOVERFLOW, counts the rest. Any thread may call it.
 */
XLACT_API int xlact_load_error(size_t index, struct xlact_error *error);

XLACT_API void xlact_keep_load_error_(int code, const struct xlact_error *error, const char *file,
                                      int line);

/* Makes the declaration that follows `call`, then the call. The last line takes a semicolon. */
#define XLACT_AT_LOAD_(call, ...) XLACT_AT_LOAD_COUNTED_(__COUNTER__, call, __VA_ARGS__)
#define XLACT_AT_LOAD_COUNTED_(...) XLACT_AT_LOAD_NUMBERED_(__VA_ARGS__)
/* clang-format off */
#define XLACT_AT_LOAD_NUMBERED_(number, call, ...)                                  \
    _Pragma("GCC diagnostic push")                                                  \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")              \
    __attribute__((constructor)) static void xlact_at_load_##number(void)           \
    {                                                                               \
        struct xlact_error xlact_error_;                                            \
        __VA_ARGS__;                                                                \
        int xlact_code_ = call;                                                     \
        if (xlact_code_ < 0)                                                        \
            xlact_keep_load_error_(xlact_code_, &xlact_error_, __FILE__, __LINE__); \
    }                                                                               \
    _Pragma("GCC diagnostic pop")                                                   \
    struct xlact_error
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
