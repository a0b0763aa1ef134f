/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/flags.h"
#include "base/text.h"

int command_run(int argc, char **argv);
int command_query(int argc, char **argv);
int command_tail(int argc, char **argv);
int command_runs(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_check(int argc, char **argv);
int command_why(int argc, char **argv);
int command_top(int argc, char **argv);
int command_clusters(int argc, char **argv);
int command_ops(int argc, char **argv);
int command_passes(int argc, char **argv);
int command_sql(int argc, char **argv);
int command_export(int argc, char **argv);
int command_import(int argc, char **argv);
int command_forward(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_status(int argc, char **argv);
int command_metrics(int argc, char **argv);
int command_sync(int argc, char **argv);
int command_vacuum(int argc, char **argv);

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
