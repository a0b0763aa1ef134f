#include "client/cli/fleet/schema.h"

#include "base/cleanup.h"
#include "client/cli/fleet/columns.h"

/*
 * The month of a row's time, if that is within the last year, and else of its arrival. A job may
 * give its events any times, and a server slows and then refuses inserts that make many partitions.
 */
#define ARRIVAL ", arrived DateTime MATERIALIZED now()"
#define TIME_S "intDiv(time_us, 1000000)"
#define PARTITION                                                                             \
    "toYYYYMM(toDateTime(toUInt32(if(" TIME_S " > toInt64(arrived) - 366 * 86400 AND " TIME_S \
    " < toInt64(arrived) + 86400, " TIME_S ", toInt64(arrived)))), 'UTC')"

/*
 * Rows with one key replace each other: that with the highest version stays. A process's key has
 * its start and not its run, since a launcher may join the run of its workers.
 */
struct table {
    const char *name;
    field_set columns;
    const char *key, *version;
};

struct layout {
    const char *cluster;
    int64_t has_keeper; /* without ZooKeeper, a statement reaches only the server that is asked */
    int64_t replicas;
};

static void begin(struct pile *sql, const struct clickhouse *server, const struct layout *layout,
                  const char *table, const char *suffix)
{
    sql->size = 0;
    pile_format(sql, "CREATE %s IF NOT EXISTS `%s`", table ? "TABLE" : "DATABASE",
                server->database);
    if (table)
        pile_format(sql, ".%s%s", table, suffix);
    if (layout->has_keeper)
        pile_format(sql, " ON CLUSTER `%s`", layout->cluster);
}

static void add_columns(struct pile *sql, const struct table *table, const char *more)
{
    pile_format(sql, " (");
    columns_add_definitions(sql, table->columns);
    if (table->version)
        pile_format(sql, ", %s UInt64", table->version);
    pile_format(sql, "%s) ENGINE = ", more);
}

static int create_table(struct clickhouse *server, const struct layout *layout,
                        const struct table *table, struct error *error)
{
    AUTO_PILE struct pile sql = {0};
    begin(&sql, server, layout, table->name, layout->cluster ? "_local" : "");
    add_columns(&sql, table, ARRIVAL);
    if (layout->has_keeper && layout->replicas > 1)
        pile_format(&sql, "ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/%s/%s', %s%s",
                    server->database, table->name, "'{replica}'", table->version ? ", " : "");
    else
        pile_format(&sql, "ReplacingMergeTree(");
    pile_format(&sql, "%s) PARTITION BY " PARTITION " ORDER BY (%s)", table->version ?: "",
                table->key);
    int r = clickhouse_run(server, sql.bytes, error);
    if (r < 0 || !layout->cluster)
        return r;

    /* By host, so that a batch makes one part on one shard, and a repeat meets its original. */
    begin(&sql, server, layout, table->name, "");
    add_columns(&sql, table, "");
    pile_format(&sql, "Distributed('%s', '%s', '%s_local', cityHash64(host))", layout->cluster,
                server->database, table->name);
    return clickhouse_run(server, sql.bytes, error);
}

static int read_layout(struct clickhouse *server, struct layout *layout, struct error *error)
{
    AUTO_PILE struct pile sql = {0};
    pile_format(&sql, "SELECT max(replica_num) FROM system.clusters WHERE cluster = '%s'",
                layout->cluster);
    int r = clickhouse_number(server, sql.bytes, &layout->replicas, error);
    if (r == 0 && layout->replicas == 0)
        return fail(error, -EREMOTEIO, "ClickHouse at %s has no cluster '%s' in <remote_servers>",
                    server->name.bytes, layout->cluster);
    const char *keeper = "SELECT count() FROM system.tables"
                         " WHERE database = 'system' AND name = 'zookeeper'";
    return r ?: clickhouse_number(server, keeper, &layout->has_keeper, error);
}

int schema_ensure(struct clickhouse *server, const char *cluster, struct error *error)
{
    const struct table tables[] = {
        {"events", COLUMNS_OF_EVENTS, "run, uid, producer, seq"},
        {"processes", COLUMNS_OF_PROCESSES, "time_us, uid, producer", "version"},
    };
    AUTO_PILE struct pile sql = {0};
    pile_format(&sql,
                "SELECT count() FROM system.tables"
                " WHERE database = '%s' AND name IN ('events', 'processes')",
                server->database);
    int64_t found;
    int r = clickhouse_number(server, sql.bytes, &found, error);
    if (r < 0 || found == ARRAY_LENGTH(tables))
        return r;

    struct layout layout = {cluster};
    r = cluster ? read_layout(server, &layout, error) : 0;
    begin(&sql, server, &layout, NULL, NULL);
    r = r ?: clickhouse_run(server, sql.bytes, error);
    for (size_t i = 0; r == 0 && i < ARRAY_LENGTH(tables); i++)
        r = create_table(server, &layout, &tables[i], error);
    return r;
}
