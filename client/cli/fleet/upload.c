#include "client/cli/fleet/upload.h"

#include <endian.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "client/cli/fleet/columns.h"
#include "client/cli/fleet/schema.h"

enum {
    FULL_BYTES = 8 << 20,
};

#define VERSION_OF_COMPLETE (UINT64_C(1) << 62)

struct upload {
    struct clickhouse server;
    const char *cluster;
    bool has_schema;
    struct pile events, processes;
    int64_t version;
};

DEFINE_AUTO(struct upload *, upload_free)

int upload_new(const char *url, const char *cluster, struct upload **made, struct error *error)
{
    AUTO(upload_free) struct upload *upload = calloc(1, sizeof *upload);
    if (!upload)
        return fail_memory(error);
    upload->cluster = cluster;
    int r = cluster ? clickhouse_check_name("cluster", cluster, error) : 0;
    r = r ?: clickhouse_init(&upload->server, url, error);
    if (r == 0)
        *made = TAKE(upload);
    return r;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    clickhouse_deinit(&upload->server);
    pile_deinit(&upload->events);
    pile_deinit(&upload->processes);
    free(upload);
}

const char *upload_name(const struct upload *upload)
{
    return upload->server.name.bytes;
}

void upload_add_event(struct upload *upload, const struct event_view *event)
{
    columns_write_row(&upload->events, event, COLUMNS_OF_EVENTS);
}

void upload_add_process(struct upload *upload, const struct event_view *process)
{
    columns_write_row(&upload->processes, process, COLUMNS_OF_PROCESSES);

    int64_t now_us = realtime_us();
    upload->version = now_us > upload->version ? now_us : upload->version + 1;
    bool complete = event_number(process, FIELD_STATE) == PROCESS_COMPLETE;
    uint64_t version = htole64((uint64_t)upload->version | (complete ? VERSION_OF_COMPLETE : 0));
    pile_add(&upload->processes, &version, sizeof version);
}

bool upload_is_full(const struct upload *upload)
{
    return upload->events.size + upload->processes.size >= FULL_BYTES;
}

static int insert(struct upload *upload, const char *table, field_set columns, const char *more,
                  struct pile *rows, struct error *error)
{
    if (rows->size == 0)
        return 0;
    AUTO_PILE struct pile sql = {0};
    pile_format(&sql, "INSERT INTO `%s`.%s (", upload->server.database, table);
    columns_add_names(&sql, columns);
    pile_format(&sql, "%s) FORMAT RowBinary", more);
    int r = clickhouse_insert(&upload->server, sql.bytes, rows, error);
    rows->size = r < 0 ? rows->size : 0;
    return r;
}

int upload_send(struct upload *upload, struct error *error)
{
    int r = upload->has_schema ? 0 : schema_ensure(&upload->server, upload->cluster, error);
    r = r ?: insert(upload, "events", COLUMNS_OF_EVENTS, "", &upload->events, error)
          ?: insert(upload, "processes", COLUMNS_OF_PROCESSES, ", version", &upload->processes,
                    error);
    upload->has_schema = r == 0;
    if (r == -EMSGSIZE)
        upload->events.size = upload->processes.size = 0;
    if (r == -ENOENT && upload->cluster)
        error_format(error, "%.800s; with no ZooKeeper, forward once to each of the servers",
                     error->text);
    return r;
}
