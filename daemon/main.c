/* xlactd's command line. */
#include <errno.h>
#include <grp.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sysexits.h>

#include "base/clock.h"
#include "base/flags.h"
#include "base/units.h"
#include "daemon/personal.h"
#include "daemon/server.h"

#define SYSTEM_STORE "/var/lib/xlact/xlact.db"
#define DEFAULT_GROUP "xlact"

enum {
    FLAG_SOCKET = FLAG_LONG_ONLY,
    FLAG_DB,
    FLAG_MAX_SIZE,
    FLAG_MAX_AGE,
    FLAG_GROUP,
    FLAG_PERSONAL,
    FLAG_IDLE_EXIT,
};

static const struct flag flags[] = {
    {"socket", FLAG_SOCKET, "PATH", "Listen here (" ENDPOINT_SYSTEM_PATH ")"},
    {"db", FLAG_DB, "FILE", "Store here (" SYSTEM_STORE ")"},
    {"max-size", FLAG_MAX_SIZE, "SIZE", "Keep the store's files within this (1G)"},
    {"max-age", FLAG_MAX_AGE, "TIME", "Remove events older than this, such as 30d (never)"},
    {"group", FLAG_GROUP, "NAME", "Its members see all events (" DEFAULT_GROUP ", if it exists)"},
    {"personal", FLAG_PERSONAL, NULL, "Serve only this user, from their own socket and store"},
    {"idle-exit", FLAG_IDLE_EXIT, "TIME", "Leave after this long with no client (never)"},
    {0},
};

static const struct usage usage = {
    "xlactd", "[OPTION]...",
    "Receives compiler activity on a Unix socket, stores it, and answers the xlact command.\n"
    "It runs in the foreground, and takes its socket from systemd if it is given one.",
    .tables = {flags}};

static int read_group(const char *text, gid_t *gid, struct error *error)
{
    const struct group *group = getgrnam(text);
    int64_t number;
    if (group)
        *gid = group->gr_gid;
    else if (parse_integer(text, &number) == 0 && number >= 0 && number < NO_GROUP)
        *gid = (gid_t)number;
    else
        return fail(error, -EINVAL, "there is no group '%.80s'", text);
    return 0;
}

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct server_options *options = context;
    switch (flag) {
    case FLAG_SOCKET:
        options->socket_path = value;
        return 0;
    case FLAG_DB:
        options->store_path = value;
        return 0;
    case FLAG_MAX_SIZE:
        return flag_size(value, STORE_MIN_BYTES, &options->limits.max_size_bytes, error);
    case FLAG_MAX_AGE:
        return flag_duration(value, &options->limits.max_age_us, error);
    case FLAG_GROUP:
        return read_group(value, &options->group, error);
    case FLAG_PERSONAL:
        options->personal = true;
        return 0;
    default:
        return flag_duration(value, &options->idle_exit_us, error);
    }
}

static int serve(struct server_options *options, struct error *error)
{
    static struct path store;
    int r = options->personal && !options->store_path ? personal_store(&store, error) : 0;
    if (r < 0)
        return r;
    if (options->personal) {
        options->group = NO_GROUP;
        personal_shed_inheritance();
    }
    options->store_path = options->store_path ?: options->personal ? store.text : SYSTEM_STORE;
    options->socket_path = options->socket_path ?: options->personal ? NULL : ENDPOINT_SYSTEM_PATH;

    static struct server server;
    r = server_open(&server, options, error) ?: server_run(&server, error);
    server_close(&server);
    return r;
}

int main(int argc, char **argv)
{
    struct server_options options = {.limits.max_size_bytes = 1 << 30, .group = NO_GROUP};
    struct error error;
    read_group(DEFAULT_GROUP, &options.group, &error);
    flags_parse(&usage, argc, argv, take_flag, &options);

    /* Both then come as errors from the write that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(0077);

    /* Left to adapt, glibc keeps the memory of the largest frame for ever. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);

    int r = serve(&options, &error);
    if (r == 0)
        return EXIT_SUCCESS;
    log_line("%s", error.text);
    return r == -EBUSY || r == -EADDRINUSE ? EX_TEMPFAIL : EXIT_FAILURE;
}
