/* `xlact forward`. */
#include <sys/param.h>

#include "base/clock.h"
#include "base/journal.h"
#include "client/cli/commands.h"
#include "client/cli/fleet/where.h"
#include "client/cli/forward/forwarder.h"
#include "client/cli/forward/otlp_settings.h"
#include "client/cli/source/delivery.h"

enum {
    FLAG_CLICKHOUSE = FLAG_OWN,
    FLAG_CLUSTER,
    FLAG_OTLP,
    FLAG_ONCE,
    FLAG_INTERVAL,
    FLAG_PATIENCE,
};

enum {
    PASSES_PER_REFRESH = 12,
    BACKLOG_EVENTS = 30000, /* about a batch */
};

#define INTERVAL_US (5 * US_PER_S)
#define PATIENCE_US (30 * US_PER_S)
#define REFRESH_MAX_US (SILENCE_MAX_US / 4)
#define LONGEST_US (US_PER_S * 3600 * 24)
#define PEEK_NS NS_PER_S

static const struct flag flags[] = {
    {"clickhouse", FLAG_CLICKHOUSE, "URL", "To ClickHouse: https://HOST:8443/?database=NAME"},
    {"cluster", FLAG_CLUSTER, "NAME", "Spread over the shards of this ClickHouse cluster"},
    {"otlp", FLAG_OTLP, "URL", "To OpenTelemetry, over HTTP: https://HOST:4318"},
    {"once", FLAG_ONCE, NULL, "Leave when all that is stored has been sent"},
    {"interval", FLAG_INTERVAL, "TIME", "Send a batch that is not full after this long (5s)"},
    {"patience", FLAG_PATIENCE, "TIME", "Give up after failing for this long (30s with --once)"},
    SOCKET_FLAG,
    {0},
};

static const struct usage usage = {
    "xlact forward", "--clickhouse URL | --otlp URL [OPTION]...",
    "Sends this host's events to a fleet's store, and goes on where it left off. `xlact status`\n"
    "says how far behind it is. Credentials come from $CLICKHOUSE_USER with $CLICKHOUSE_PASSWORD\n"
    "or $CLICKHOUSE_PASSWORD_FILE, or from $OTEL_EXPORTER_OTLP_HEADERS or\n"
    "$XLACT_OTLP_HEADERS_FILE. With no URL, $OTEL_EXPORTER_OTLP_ENDPOINT gives one.",
    "Examples:\n  xlact forward --clickhouse https://clickhouse.example.com:8443\n"
    "  xlact forward --otlp http://localhost:4318 --once",
    .tables = {flags}};

struct options {
    const char *clickhouse, *cluster, *otlp, *socket_path;
    int64_t interval_us, patience_us;
    bool once;
};

static int take_time(const char *text, int64_t *duration_us, struct error *error)
{
    int r = flag_duration(text, duration_us, error);
    return r == 0 && *duration_us > LONGEST_US ? fail(error, -EINVAL, "the limit is a day") : r;
}

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct options *options = context;
    if ((flag == FLAG_CLICKHOUSE || flag == FLAG_OTLP) && (options->clickhouse || options->otlp))
        return fail(error, -EINVAL, "a forwarder has one destination; start one for each");
    if (flag == FLAG_INTERVAL || flag == FLAG_PATIENCE)
        return take_time(
            value, flag == FLAG_INTERVAL ? &options->interval_us : &options->patience_us, error);
    if (flag == FLAG_ONCE)
        options->once = true;
    else
        *(flag == FLAG_CLICKHOUSE ? &options->clickhouse
          : flag == FLAG_CLUSTER  ? &options->cluster
          : flag == FLAG_OTLP     ? &options->otlp
                                  : &options->socket_path) = value;
    return 0;
}

static int choose_destination(const struct options *options, struct destination **destination,
                              struct error *error)
{
    if (options->clickhouse)
        return destination_new_clickhouse(options->clickhouse, options->cluster, destination,
                                          error);
    if (!options->otlp && !otlp_has_endpoint())
        return fail(error, -EINVAL, "say where to: --clickhouse URL or --otlp URL");
    if (options->cluster)
        return fail(error, -EINVAL, "--cluster goes with --clickhouse");
    return destination_new_otlp(options->otlp, destination, error);
}

/* Ends early for a batch that is full. A host that has been quiet is not asked. */
static bool rest(struct forwarder *forwarder, int64_t interval_us)
{
    int64_t end_ns = monotonic_ns() + pace_jitter(interval_us * NS_PER_US);
    while (!forwarder->filled && forwarder->events > 0 && end_ns - monotonic_ns() > PEEK_NS) {
        const Wire__Status *status = NULL;
        if (!pace_sleep(PEEK_NS) ||
            remote_status(&forwarder->remote, &status, &(struct error){""}) < 0)
            break;
        forwarder->filled =
            status->events + status->evicted - forwarder->checkpoint.place.passed >= BACKLOG_EVENTS;
    }
    return pace_sleep(forwarder->filled ? 0 : end_ns - monotonic_ns());
}

static int pass(struct forwarder *forwarder, bool sync, bool refresh, struct error *error)
{
    struct remote *remote = &forwarder->remote;
    for (;;) {
        int r = sync ? delivery_make(remote, error) ?: remote_sync(remote, error) : 0;
        r = r ?: forwarder_pass(forwarder, refresh, error);
        if (r == -EMSGSIZE)
            continue;
        if (r == 0)
            pace_succeed(&forwarder->pace);
        if (r == 0 || r == -EBUSY || forwarder->given_up || forwarder->checkpoint.db.damaged)
            return r;
        /* It has never got as far as its place, so this is no outage. */
        if (forwarder->pace.patience_us && !forwarder->checkpoint.db.handle)
            return r;
        r = pace_back_off(&forwarder->pace, r, 0, error);
        if (r < 0)
            return r;
    }
}

static int forward_once(struct forwarder *forwarder, struct error *error)
{
    int r = pass(forwarder, true, true, error);
    if (r == 0 && forwarder_holds_an_end(forwarder))
        r = pass(forwarder, false, false, error);
    return r < 0 && pace_is_stopping() ? fail(error, r, "stopped before it had caught up") : r;
}

static int forward_for_ever(struct forwarder *forwarder, int64_t interval_us, struct error *error)
{
    journal_say(LOG_INFO, "forwarding to %s", forwarder->destination->name);
    int64_t refresh_ns = 0;
    int r;
    do {
        bool refresh = monotonic_ns() >= refresh_ns;
        if (refresh)
            refresh_ns =
                monotonic_ns() + MIN(PASSES_PER_REFRESH * interval_us, REFRESH_MAX_US) * NS_PER_US;
        r = pass(forwarder, false, refresh, error);
    } while (r == 0 && rest(forwarder, interval_us));
    return pace_is_stopping() ? 0 : r;
}

int command_forward(int argc, char **argv)
{
    struct options options = {.interval_us = INTERVAL_US};
    flags_parse(&usage, argc, argv, take_flag, &options);

    static struct forwarder forwarder;
    forwarder_init(&forwarder);
    forwarder.remote.socket_path = options.socket_path;
    forwarder.pace.patience_us = options.patience_us ?: options.once ? PATIENCE_US : 0;
    struct error error;
    int r = choose_destination(&options, &forwarder.destination, &error);
    if (r == -EINVAL)
        flags_refuse(&usage, error.text);

    pace_catch_stops(options.once ? EXIT_FAILURE : EXIT_SUCCESS);
    r = r
            ?: options.once ? forward_once(&forwarder, &error)
                            : forward_for_ever(&forwarder, options.interval_us, &error);
    if (r < 0)
        journal_say(LOG_ERR, "%s", error.text);
    forwarder_deinit(&forwarder);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
