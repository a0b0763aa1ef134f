#include "client/cli/metrics/collector.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/stream.h"
#include "client/cli/common/publish.h"
#include "client/cli/common/table.h"
#include "client/cli/forward/lag.h"
#include "client/cli/metrics/exposition.h"
#include "client/cli/source/selection.h"
#include "client/cli/source/source.h"

enum {
    PATIENCE_MS = 4000, /* twice this is within Prometheus's usual timeout */
    SCRAPE_MAX_EVENTS = 1000000,
};

#define STATUS(field, ...)             \
    {                                  \
        offsetof(Wire__Status, field), \
        {                              \
            __VA_ARGS__                \
        }                              \
    }

static const struct {
    size_t offset; /* of an int64_t */
    struct metric metric;
} of_status[] = {
    STATUS(uptime_us, "uptime_seconds", "How long the daemon has run.", METRIC_US),
    STATUS(producers, "producers", "Processes that are connected, to record."),
    STATUS(listeners, "listeners", "Readers that are following the store."),
    STATUS(held_bytes, "buffered_bytes", "Memory that the daemon holds for its clients."),
    STATUS(refused_connections, "refused_connections_total", "Connections over a limit."),
    STATUS(refused_frames, "refused_frames_total", "Frames that could not be read."),
    STATUS(stalled_connections, "stalled_connections_total", "Connections closed for stalling."),
    STATUS(size_bytes, "store_size_bytes", "The size of the store's files."),
    STATUS(max_size_bytes, "store_max_size_bytes", "The size that retention keeps them within."),
    STATUS(max_age_us, "store_max_age_seconds", "How long events stay; 0 for ever.", METRIC_US),
    STATUS(events, "stored_events", "Events in the store."),
    STATUS(processes, "stored_processes", "Processes in the store."),
    STATUS(incomplete, "incomplete_processes", "Those of them whose last events may be missing."),
    STATUS(evicted, "evicted_events_total", "Events that retention has removed."),
    STATUS(dropped, "dropped_events_total",
           "Events that jobs dropped, and that were never stored."),
};

static void print_status(const Wire__Status *status, FILE *out)
{
    exposition_single(out, &(struct metric){"storing", "Whether the daemon can store events."},
                      !*status->problem);
    exposition_single(out, &(struct metric){"store_damaged", "Whether it has set a store aside."},
                      *status->set_aside != '\0');
    exposition_single(out, &(struct metric){"reload_failed", "Whether it refused new settings."},
                      *status->settings_problem != '\0');
    exposition_single(out, &(struct metric){"all_users", "Whether the counts cover every user."},
                      status->all_users);
    for (size_t i = 0; i < ARRAY_LENGTH(of_status); i++)
        exposition_single(out, &of_status[i].metric,
                          *(const int64_t *)((const char *)status + of_status[i].offset));
}

static const struct {
    const char *key; /* of lag_list() */
    bool is_sum;     /* and else the most of any */
    struct metric metric;
} of_forwarders[] = {
    {"behind",
     false,
     {"forward_waiting_events", "Events that the slowest forwarder has yet to send."}},
    {"behind_us", false, {"forward_lag_seconds", "How long ago it last caught up.", METRIC_US}},
    {"missing",
     true,
     {"forward_missing_events_total", "Events that retention took before they were sent."}},
    {"rejected",
     true,
     {"forward_rejected_events_total", "Events that the far end refused for good."}},
};

static int print_forwarders(struct remote *remote, FILE *out, struct error *error)
{
    AUTO(json_decref) json_t *forwarders = NULL;
    int r = lag_list(remote, &forwarders, error);
    if (r < 0)
        return r;
    int64_t running = 0, values[ARRAY_LENGTH(of_forwarders)] = {0};
    size_t f;
    json_t *forwarder;
    json_array_foreach(forwarders, f, forwarder) {
        running += table_flag(forwarder, "running");
        for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
            int64_t value = table_number(forwarder, of_forwarders[i].key);
            values[i] =
                of_forwarders[i].is_sum ? saturating_add(values[i], value) : MAX(values[i], value);
        }
    }
    exposition_single(out, &(struct metric){"forwarders", "Forwarders that are running."}, running);
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
        exposition_single(out, &of_forwarders[i].metric, values[i]);
    return 0;
}

struct count {
    struct consumer consumer;
    struct counters counters;
    int64_t rows;
};

static bool count_row(struct sink *sink, const struct row *row)
{
    struct count *count = (struct count *)sink;
    activity_add(&count->counters.activity, row->event);
    count->rows++;
    return true;
}

/* A query that does not follow has no other notice than that retention has overtaken it. */
static void count_gap(struct sink *sink, const char *message)
{
    ((struct count *)sink)->counters.gaps++;
}

/* Returns 1 if there may be more. A failure leaves the counters as they were. */
static int count_on(struct counters *counters, struct remote *remote, bool from_birth,
                    struct error *error)
{
    struct count count = {{{count_row, count_gap}}, *counters};
    Wire__Cursor after = WIRE__CURSOR__INIT;
    Wire__Limit limit = WIRE__LIMIT__INIT;
    struct selection selection;
    selection_init(&selection);
    if (*counters->version) {
        after.store = counters->store;
        after.id = counters->through_id;
        limit.count = SCRAPE_MAX_EVENTS;
        selection.query.after = &after;
    }
    selection.query.last = *counters->version || !from_birth ? &limit : NULL;

    const Wire__Condition__Test is = WIRE__CONDITION__TEST__EQUAL;
    int r = selection_add_kind(&selection, is, KIND_COMPILATION, error)
                ?: selection_add_kind(&selection, is, KIND_REMARK, error)
                ?: source_ask_daemon(remote, &selection.query, &count.consumer, error);
    if (r < 0)
        return r;
    *counters = count.counters;
    snprintf(counters->version, sizeof counters->version, "%s", XLACT_VERSION);
    counters->store = count.consumer.cursor.store;
    counters->through_id = count.consumer.cursor.id;
    return selection.query.after && count.rows == SCRAPE_MAX_EVENTS;
}

static int count_new_events(struct counters *counters, struct remote *remote, bool from_birth,
                            struct error *error)
{
    int r = count_on(counters, remote, from_birth, error);
    if (r != -ESTALE)
        return r;
    *counters = (struct counters){0};
    return count_on(counters, remote, from_birth, error);
}

static int find_memory(struct path *path, const char *store, struct error *error)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, ".metrics-%016" PRIx64, XXH3_64bits(store, strlen(store)));
    struct path directory = {""};
    int r = dirs_host_file(path, suffix) ?: path_parent(&directory, path->text)
                ?: dirs_make_private(directory.text);
    if (r < 0)
        return fail(
            error, r,
            "cannot keep the counters in %s: %s; set XDG_STATE_HOME to a directory of yours",
            directory.text, strerror(-r));
    return 0;
}

/* What is missing, or is not this version's, means a new beginning. */
static void recall(struct counters *counters, const char *path)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, counters, sizeof *counters) != sizeof *counters ||
        strncmp(counters->version, XLACT_VERSION, sizeof counters->version) != 0)
        *counters = (struct counters){0};
}

static int remember(const struct counters *counters, const char *path, struct error *error)
{
    AUTO(close) int fd = memfd_create("counters", MFD_CLOEXEC);
    if (fd < 0 || stream_write(fd, counters, sizeof *counters) < 0)
        return fail_memory(error);
    return publish(fd, path, error);
}

static void print_counters(const struct counters *counters, bool caught_up, FILE *out)
{
    static const struct metric current = {"activity_current",
                                          "Whether the counters below cover all that is stored."},
                               gaps = {"activity_gaps_total",
                                       "Times that retention took events not yet counted."};
    exposition_single(out, &current, caught_up);
    if (*counters->version) {
        exposition_single(out, &gaps, counters->gaps);
        activity_print(&counters->activity, out);
    }
}

/* Says it once, however many scrapes meet it. */
static void note_trouble(struct collector *collector, int r, const struct error *trouble)
{
    if (r < 0 && strcmp(collector->trouble.text, trouble->text) != 0)
        say(trouble->text);
    error_format(&collector->trouble, "%s", r < 0 ? trouble->text : "");
}

int collector_print(struct collector *collector, FILE *out, struct error *error)
{
    AUTO_REMOTE struct remote remote = REMOTE_INIT;
    remote.socket_path = collector->socket_path;
    remote.patience_ms = PATIENCE_MS;
    remote.starts_none = true;
    const Wire__Status *status;
    struct error trouble;
    int r = remote_status(&remote, &status, &trouble);
    exposition_single(out, &(struct metric){"up", "Whether the daemon answers."}, r == 0);
    if (r != 0) {
        note_trouble(collector, r, &trouble);
        return 0;
    }
    print_status(status, out);

    struct counters *counters = &collector->counters;
    struct path memory;
    if (collector->remembers) {
        r = find_memory(&memory, status->store, error);
        if (r < 0)
            return r;
        recall(counters, memory.text);
    }
    const struct counters before = *counters;
    bool from_birth = status->evicted == 0 && status->events <= SCRAPE_MAX_EVENTS;
    r = count_new_events(counters, &remote, from_birth, &trouble);
    print_counters(counters, r == 0, out);
    note_trouble(collector, r < 0 ? r : print_forwarders(&remote, out, &trouble), &trouble);
    bool changed = memcmp(&before, counters, sizeof before) != 0;
    return collector->remembers && changed ? remember(counters, memory.text, error) : 0;
}
