/* xlact: finds the command. */
#include <errno.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/suggest.h"

#define COMMANDS(X)                                                          \
    X(run, "Record a command and its children as one run")                   \
    X(query, "Show stored events, or count them by a field")                 \
    X(tail, "Show events as they are stored")                                \
    X(runs, "List runs, with how much of each went to compiling")            \
    X(report, "Say whether compilation is a problem, and what to fix first") \
    X(why, "Say why functions recompiled, and what to do")                   \
    X(top, "Show what is compiling now: is a job hung, or compiling?")       \
    X(diff, "Say what changed between two runs")                             \
    X(check, "Fail if a run is over a budget")                               \
    X(clusters, "Say what was clustered, what was left out, and why")        \
    X(ops, "Say which ops can be compiled, and for which types")             \
    X(passes, "Say where compile time went")                                 \
    X(sql, "Run a SELECT on the events")                                     \
    X(export, "Write events to a store's file, or as a Perfetto trace")      \
    X(import, "Add exported events to a store")                              \
    X(forward, "Send events on to ClickHouse or OpenTelemetry")              \
    X(doctor, "Say why nothing is recorded, or nothing is compiled")         \
    X(status, "Say whether the daemon is well, and what it has lost")        \
    X(metrics, "Print or serve metrics for Prometheus")                      \
    X(sync, "Wait until all that the daemon has received is stored")         \
    X(vacuum, "Give disk space back")

#define ENTRY(name, summary) {#name, summary, command_##name},

static const struct subcommand commands[] = {COMMANDS(ENTRY){0}};

static const struct usage usage = {"xlact",
                                   "COMMAND [OPTION]...",
                                   "A flight recorder for ML compilers.",
                                   "Each command has its own --help. To begin:\n"
                                   "  xlact run -- python train.py\n"
                                   "  xlact report",
                                   {(const struct flag[]){SOCKET_FLAG, {0}}},
                                   .stops_at_argument = true,
                                   .commands = commands};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    return setenv("XLACT_SOCKET", value, true) < 0 ? fail_memory(error) : 0;
}

int main(int argc, char **argv)
{
    completion_extend(suggest_values);
    int first = flags_parse(&usage, argc, argv, take_flag, NULL);
    if (first == argc)
        flags_refuse(&usage, "there is no command");

    struct error error;
    const struct subcommand *command = flags_command(&usage, argv[first]);
    if (!command) {
        error_format(&error, "unknown command '%.80s'", argv[first]);
        flags_refuse(&usage, error.text);
    }
    int status = command->main(argc - first, argv + first);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    return exit_status(fail(&error, -EIO, "cannot write: %s", strerror(errno)), &error);
}
