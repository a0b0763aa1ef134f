/* `xlact vacuum`. */
#include <errno.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/source/delivery.h"

enum {
    FLAG_MAX_SIZE = FLAG_OWN,
    FLAG_MAX_AGE,
};

static const struct flag flags[] = {
    {"max-size", FLAG_MAX_SIZE, "SIZE", "First remove the oldest events, down to this: 100M"},
    {"max-age", FLAG_MAX_AGE, "TIME", "First remove events older than this: 7d"},
    SOCKET_FLAG,
    {0},
};

static const struct usage usage = {
    "xlact vacuum", "[OPTION]...",
    "Gives the store's free space back to the file system. With a limit, it first removes events:\n"
    "anyone's for root and the daemon's user, and your own otherwise. Events go a block at\n"
    "a time, of up to 32,768 or an hour's: so --max-size may take more, and --max-age fewer.",
    .tables = {flags}};

struct cleaning {
    struct remote remote;
    Wire__Vacuum request;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct cleaning *cleaning = context;
    if (flag == FLAG_MAX_SIZE)
        return flag_size(value, 1, &cleaning->request.max_size_bytes, error);
    if (flag == FLAG_MAX_AGE)
        return flag_duration(value, &cleaning->request.max_age_us, error);
    cleaning->remote.socket_path = value;
    return 0;
}

static int clean(struct cleaning *cleaning, struct error *error)
{
    struct remote *remote = &cleaning->remote;
    const Wire__Status *status;
    int r = delivery_make(remote, error) ?: remote_status(remote, &status, error);
    if (r != 0)
        return r;
    int64_t size_before = status->size_bytes, evicted_before = status->evicted;

    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.role_case = WIRE__HELLO__ROLE_VACUUM;
    hello.vacuum = &cleaning->request;
    r = remote_ask(remote, &hello, error) ?: remote_finish(remote, error)
            ?: remote_status(remote, &status, error);
    if (r < 0)
        return r;
    int64_t removed = status->evicted - evicted_before;
    printf("Removed %s event%s. The store took %s, and now takes %s.\n", say_count(removed).text,
           plural(removed), say_size(size_before).text, say_size(status->size_bytes).text);
    return 0;
}

int command_vacuum(int argc, char **argv)
{
    struct cleaning cleaning = {REMOTE_INIT, WIRE__VACUUM__INIT};
    flags_parse(&usage, argc, argv, take_flag, &cleaning);
    struct error error;
    int r = clean(&cleaning, &error);
    remote_deinit(&cleaning.remote);
    return exit_status(r, &error);
}
