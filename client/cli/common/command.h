/* What every command has: the options that several share, and how it reports a failure. */
#pragma once

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/flags.h"
#include "base/text.h"

/* The options that several of them have. A command numbers its own from FLAG_OWN. */
enum {
    FLAG_SOCKET = FLAG_LONG_ONLY,
    FLAG_DB,
    FLAG_OWN,
};

#define SOCKET_FLAG                                                                    \
    {                                                                                  \
        "socket", FLAG_SOCKET, "PATH", "Use the daemon at this socket ($XLACT_SOCKET)" \
    }
#define DB_FLAG                                                                             \
    {                                                                                       \
        "db", FLAG_DB, "FILE", "Read this store, and not through a daemon; repeat for more" \
    }

static inline void say(const char *message)
{
    text_complain("xlact", message);
}

/* Says what went wrong, if `r` is a failure. */
static inline int exit_status(int r, const struct error *error)
{
    if (r < 0)
        say(error->text);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
