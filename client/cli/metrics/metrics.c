/* `xlact metrics`. */
#include <string.h>
#include <sys/mman.h>

#include "client/cli/commands.h"
#include "client/cli/common/publish.h"
#include "client/cli/metrics/exporter.h"

enum {
    FLAG_SERVE = FLAG_OWN,
    FLAG_LISTEN,
};

static const struct flag flags[] = {
    {"output", 'o', "FILE", "Replace this file in one step; else standard output"},
    {"serve", FLAG_SERVE, NULL,
     "Answer HTTP at " EXPORTER_HOST ":" EXPORTER_PORT ", until stopped"},
    {"listen", FLAG_LISTEN, "[HOST:]PORT", "The same, here; with no HOST, on loopback"},
    SOCKET_FLAG,
    {0},
};

static const struct usage usage = {
    "xlact metrics",
    "[OPTION]...",
    "Prints the daemon's health and counts of compilations, for Prometheus. They cover the users\n"
    "whose events you may see, and name no user, run or function. It starts no daemon: if none\n"
    "answers, `xlact_up` is 0.",
    "Examples:\n"
    "  xlact metrics -o /var/lib/prometheus/node-exporter/xlact.prom\n"
    "  xlact metrics --serve",
    {flags}};

struct request {
    struct collector collector;
    const char *path;
    struct exporter_address address; /* of length 0 unless it is to serve */
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct request *request = context;
    if (value && !*value)
        return fail(error, -EINVAL, "the value is empty");
    if (flag == 'o')
        request->path = value;
    else if (flag == FLAG_SOCKET)
        request->collector.socket_path = value;
    else if (value || !request->address.length)
        return exporter_parse_address(value ?: EXPORTER_PORT, &request->address, error);
    return 0;
}

static int write_once(struct collector *collector, const char *path, struct error *error)
{
    int fd = memfd_create("metrics", MFD_CLOEXEC);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        return fail(error, -errno, "cannot make a scratch file: %s", strerror(errno));
    collector->remembers = true;
    int r = publish_check(path, error) ?: collector_print(collector, out, error);
    if (r == 0)
        r = fflush(out) == 0 && !ferror(out) ? publish(fd, path, error) : fail_memory(error);
    fclose(out);
    return r;
}

int command_metrics(int argc, char **argv)
{
    struct request request = {0};
    flags_parse(&usage, argc, argv, take_flag, &request);
    if (request.path && request.address.length)
        flags_refuse(&usage, "either write a file or serve");
    struct error error;
    int r = request.address.length ? exporter_run(&request.collector, &request.address, &error)
                                   : write_once(&request.collector, request.path ?: "-", &error);
    return exit_status(r, &error);
}
