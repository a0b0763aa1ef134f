#include "client/cli/transfer/saving.h"

#include <string.h>
#include <strings.h>

#include "client/cli/common/publish.h"
#include "client/cli/transfer/extract.h"
#include "client/cli/transfer/trace.h"

enum saving_format saving_format_named(const char *name)
{
    static const struct {
        const char *name;
        enum saving_format format;
    } names[] = {
        {"sqlite", SAVING_SQLITE},    {"sqlite3", SAVING_SQLITE},
        {"db", SAVING_SQLITE},        {"perfetto", SAVING_PERFETTO},
        {"pftrace", SAVING_PERFETTO}, {"perfetto-trace", SAVING_PERFETTO},
        {"trace", SAVING_PERFETTO},   {"pb", SAVING_PERFETTO},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (strcasecmp(name, names[i].name) == 0)
            return names[i].format;
    return SAVING_UNKNOWN;
}

enum saving_format saving_format_of_path(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? saving_format_named(dot + 1) : SAVING_UNKNOWN;
}

static int write_store(struct reading *reading, const char *path, struct error *error)
{
    struct store store;
    int r = extract_make(reading, &store, error) ?: extract_add_doubts(reading, &store, error);
    r = r ?: publish(store.scratch_fd, path, error);
    store_close(&store);
    return r;
}

static int write_trace(struct reading *reading, const char *path, struct error *error)
{
    AUTO(close) int fd = files_make_scratch(NULL, NULL, error);
    return fd < 0 ? fd : trace_write(reading, fd, error) ?: publish(fd, path, error);
}

int saving_write(struct reading *reading, enum saving_format format, const char *path,
                 struct error *error)
{
    return publish_check(path, error)
               ?: (format == SAVING_PERFETTO ? write_trace : write_store)(reading, path, error);
}
