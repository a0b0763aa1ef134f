/* xlact: finds the command. */
#include <errno.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/suggest.h"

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
