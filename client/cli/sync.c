/* `xlact sync`. */
#include <errno.h>

#include "client/cli/commands.h"
#include "client/cli/source/delivery.h"

static const struct usage usage = {
    "xlact sync", "[OPTION]...",
    "Returns when all that the daemon has received, and all that finished jobs left for it, is\n"
    "stored and can be queried.",
    .tables = {(const struct flag[]){SOCKET_FLAG, {0}}}};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    ((struct remote *)context)->socket_path = value;
    return 0;
}

int command_sync(int argc, char **argv)
{
    AUTO_REMOTE struct remote remote = REMOTE_INIT;
    flags_parse(&usage, argc, argv, take_flag, &remote);
    struct error error;
    return exit_status(delivery_make(&remote, &error) ?: remote_sync(&remote, &error), &error);
}
