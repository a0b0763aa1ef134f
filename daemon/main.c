/* xlactd's command line. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>
#include <sysexits.h>

#include "daemon/personal.h"
#include "daemon/server.h"

enum {
    FLAG_CONFIG = FLAG_LONG_ONLY + N_SETTINGS,
    FLAG_CHECK,
    FLAG_PERSONAL,
    FLAG_ON_DEMAND,
};

static struct flag setting_flags[N_SETTINGS + 1];

static const struct flag flags[] = {
    {"config", FLAG_CONFIG, "FILE", "Read the settings from this file"},
    {"check", FLAG_CHECK, NULL, "Check the settings, print them, and exit"},
    {"personal", FLAG_PERSONAL, NULL, "Serve only this user, from their own socket and store"},
    {"on-demand", FLAG_ON_DEMAND, NULL, "The same, as xlact starts it: it leaves when idle"},
    {0},
};

static const struct usage usage = {
    "xlactd",
    "[OPTION]...",
    "Receives compiler activity on a Unix socket, stores it, and answers the xlact command.\n"
    "It runs in the foreground, and takes its sockets from systemd if it is given any.",
    "The options up to --idle-exit override the settings of the same names in\n"
    "/etc/xlact/xlactd.conf or, for a personal daemon, in ~/.config/xlact/xlactd.conf. With both\n"
    "--socket and --db, only --config names a file. SIGHUP has it read again.",
    {setting_flags, flags}};

struct command_line {
    struct invocation invocation;
    bool check;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct command_line *line = context;
    struct invocation *invocation = &line->invocation;
    if (flag < FLAG_CONFIG)
        return config_take_flag(invocation, (enum setting_id)(flag - FLAG_LONG_ONLY), value, error);
    if (flag == FLAG_CONFIG)
        invocation->file = value;
    line->check |= flag == FLAG_CHECK;
    invocation->on_demand |= flag == FLAG_ON_DEMAND;
    invocation->personal |= flag == FLAG_PERSONAL || flag == FLAG_ON_DEMAND;
    return value && (!*value || strlen(value) >= PATH_MAX) ? fail(error, -EINVAL, "name a file")
                                                           : 0;
}

static int serve(const struct config *config, const struct invocation *invocation)
{
    /* Both then come as errors from the write that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(0077);

    /* Left to adapt, glibc keeps the memory of the largest frame for ever. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    if (config->personal)
        personal_shed_inheritance();

    static struct server server;
    struct error error;
    int r = server_open(&server, config, invocation, &error) ?: server_run(&server, &error);
    server_close(&server);
    if (r == 0)
        return EXIT_SUCCESS;
    journal_say(LOG_ERR, "%s", error.text);
    return r == -EBUSY || r == -EADDRINUSE ? EX_TEMPFAIL : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    for (enum setting_id id = 0; id < N_SETTINGS; id++)
        setting_flags[id] = config_flag(id);
    static struct command_line line;
    flags_parse(&usage, argc, argv, take_flag, &line);

    static struct config config;
    struct error error;
    if (config_load(&config, &line.invocation, &error) < 0) {
        journal_say(LOG_ERR, "%s", error.text);
        return EX_CONFIG;
    }
    if (!line.check)
        return serve(&config, &line.invocation);
    config_print(&config);
    return EXIT_SUCCESS;
}
