/*
 * An OpenTelemetry receiver, as a destination. Records are packed as they are added, and put in an
 * envelope as they are sent, so a request that is too large can be made smaller, and what has been
 * taken is not sent again.
 */
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/journal.h"
#include "base/units.h"
#include "client/cli/common/table.h"
#include "client/cli/forward/destination.h"
#include "client/cli/forward/otlp_records.h"
#include "client/cli/forward/otlp_reply.h"
#include "client/cli/forward/otlp_settings.h"
#include "storage/fragment.h"

enum {
    FULL_BYTES = 2 << 20, /* a collector may pass it on over gRPC, whose usual limit is 4 MiB */
};

#define WARNING_PERIOD_NS (600 * NS_PER_S)

static const char *const kinds[OTLP_KINDS] = {[OTLP_LOGS] = "logs", [OTLP_TRACES] = "traces"};

/* A part of the batch's pile. */
struct extent {
    size_t offset, size;
};

struct resource {
    UT_hash_handle hh;
    struct extent packed;
    uint8_t fragment[];
};

struct record {
    struct extent packed;
    const struct resource *resource;
};

struct queue {
    struct otlp_signal signal;
    struct record *records;
    size_t count, capacity, done;
    size_t max_request_bytes; /* half of the last that was too large */
};

struct to_otlp {
    struct destination destination;
    struct pile pile, scratch;
    json_t *attributes;
    struct resource *resources;
    struct queue queues[OTLP_KINDS];
    struct http *http;
    struct http_response response;
    int64_t next_warning_ns;
};

static const struct resource *resource_of(struct to_otlp *to, const struct event_view *event)
{
    size_t size = fragment_size(event, field_sets.home[HOME_PROCESS]);
    to->scratch.size = 0;
    uint8_t *fragment = (uint8_t *)pile_room(&to->scratch, size);
    fragment_write(fragment, event, field_sets.home[HOME_PROCESS]);
    struct resource *resource;
    HASH_FIND(hh, to->resources, fragment, size, resource);
    if (resource)
        return resource;

    resource = table_allocate(sizeof *resource + size);
    memcpy(resource->fragment, fragment, size);
    resource->packed.offset = to->pile.size;
    otlp_pack_resource(&to->pile, event, to->attributes);
    resource->packed.size = to->pile.size - resource->packed.offset;
    HASH_ADD_KEYPTR(hh, to->resources, resource->fragment, size, resource);
    return resource;
}

static void add(struct to_otlp *to, enum otlp_kind kind, const struct event_view *event,
                int64_t start_seq)
{
    if (kind == OTLP_KINDS || !to->queues[kind].signal.wanted)
        return;
    struct record record = {.resource = resource_of(to, event)};
    record.packed.offset = to->pile.size;
    if (kind == OTLP_TRACES)
        otlp_pack_span(&to->pile, event, start_seq);
    else
        otlp_pack_log(&to->pile, event);
    record.packed.size = to->pile.size - record.packed.offset;

    struct queue *queue = &to->queues[kind];
    if (queue->count == queue->capacity)
        queue->records = table_grow(queue->records, &queue->capacity, sizeof record);
    queue->records[queue->count++] = record;
}

static void add_event(struct destination *destination, const struct event_view *event,
                      int64_t start_seq)
{
    add((struct to_otlp *)destination, otlp_kind_of(event), event, start_seq);
}

/* Nothing there can be replaced, so a process is spoken of only as it ends with a hole. */
static void add_process(struct destination *destination, const struct event_view *process)
{
    int64_t state = event_number(process, FIELD_STATE);
    if (state == PROCESS_INCOMPLETE ||
        (state == PROCESS_COMPLETE && event_number(process, FIELD_EVICTED) > 0))
        add((struct to_otlp *)destination, OTLP_LOGS, process, 0);
}

static bool is_full(const struct destination *destination)
{
    return ((const struct to_otlp *)destination)->pile.size >= FULL_BYTES;
}

static ProtobufCBinaryData bytes_at(const struct to_otlp *to, struct extent extent)
{
    return (ProtobufCBinaryData){extent.size, (uint8_t *)to->pile.bytes + extent.offset};
}

static void pack_group(struct to_otlp *to, const struct record *records, size_t count)
{
    AUTO(free) ProtobufCBinaryData *list = table_allocate(count * sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = bytes_at(to, records[i].packed);
    Otlp__Scope scope = OTLP__SCOPE__INIT;
    scope.name = "xlact";
    scope.version = XLACT_VERSION;
    Otlp__ScopeRecords of_scope = OTLP__SCOPE_RECORDS__INIT;
    of_scope.scope = &scope;
    of_scope.n_records = count;
    of_scope.records = list;
    Otlp__ResourceRecords of_resource = OTLP__RESOURCE_RECORDS__INIT;
    of_resource.resource = bytes_at(to, records->resource->packed);
    of_resource.scope_records = &of_scope;
    Otlp__Request request = OTLP__REQUEST__INIT;
    request.resource_records = &of_resource;
    otlp_pack(&to->scratch, &request.base);
}

/* Leaves the next request in `scratch`, and returns how many records it has: at least one. */
static size_t pack_request(struct to_otlp *to, const struct queue *queue, size_t *size_bytes)
{
    const struct record *records = queue->records + queue->done;
    size_t count = 0, group = 0;
    to->scratch.size = *size_bytes = 0;
    for (; queue->done + count < queue->count; count++) {
        const struct resource *resource = records[count].resource;
        bool opens = count == 0 || resource != records[group].resource;
        size_t more = records[count].packed.size + (opens ? resource->packed.size : 0);
        if (count > 0 && *size_bytes + more > queue->max_request_bytes)
            break;
        *size_bytes += more;
        if (opens && count > 0) {
            pack_group(to, records + group, count - group);
            group = count;
        }
    }
    pack_group(to, records + group, count - group);
    return count;
}

static int post(struct to_otlp *to, const struct otlp_signal *signal, size_t size_bytes,
                struct otlp_reply *reply, struct error *error)
{
    struct http_request request = signal->request;
    request.body = to->scratch.bytes;
    request.size_bytes = size_bytes;
    int r = http_post(to->http, &request, &to->response, error);
    if (r < 0)
        return fail(error, r, "no answer from %s: %s", signal->name.bytes, error->text);
    *reply = otlp_read_reply(&to->response);
    error_format(error, "%s answers with HTTP status %d%s%s", signal->name.bytes,
                 to->response.status, *reply->message ? ": " : "", reply->message);
    return 0;
}

/* A server that rejects even an empty request, as one that wants TLS does, has judged no data. */
static int exchange(struct to_otlp *to, const struct otlp_signal *signal, struct otlp_reply *reply,
                    struct error *error)
{
    int r = post(to, signal, to->scratch.size, reply, error);
    if (r < 0 || reply->verdict != OTLP_UNCLEAR)
        return r;
    struct error about_data = *error;
    r = post(to, signal, 0, reply, error);
    if (r < 0 || reply->verdict == OTLP_LATER || reply->verdict == OTLP_FORBIDDEN)
        return r;
    *reply = (struct otlp_reply){reply->verdict == OTLP_TAKEN ? OTLP_REJECTED : OTLP_MISDIRECTED};
    *error = about_data;
    return 0;
}

static void count_rejected(struct to_otlp *to, int64_t count, const struct error *why)
{
    to->destination.rejected += count;
    if (monotonic_ns() < to->next_warning_ns)
        return;
    to->next_warning_ns = monotonic_ns() + WARNING_PERIOD_NS;
    if (count > 0)
        journal_say(LOG_WARNING, "%s event%s rejected, which `xlact status` counts: %s",
                    say_count(count).text, plural(count), why->text);
    else
        journal_say(LOG_NOTICE, "%s", why->text);
}

static int send_request(struct to_otlp *to, enum otlp_kind kind, struct error *error)
{
    struct queue *queue = &to->queues[kind];
    size_t size_bytes, count = pack_request(to, queue, &size_bytes);
    struct otlp_reply reply;
    int r = exchange(to, &queue->signal, &reply, error);
    if (r < 0)
        return r;

    if (reply.verdict == OTLP_LATER) {
        to->destination.retry_after_s = to->response.retry_after_s;
        return -EAGAIN;
    }
    if (reply.verdict == OTLP_FORBIDDEN)
        return fail(error, -EACCES,
                    "%.800s; check $OTEL_EXPORTER_OTLP_HEADERS or $XLACT_OTLP_HEADERS_FILE",
                    error->text);
    if (reply.verdict == OTLP_MISDIRECTED)
        return fail(error, -ENXIO,
                    "%.800s; check the address, or set OTEL_%s_EXPORTER=none if it takes no %s",
                    error->text, kind == OTLP_LOGS ? "LOGS" : "TRACES", kinds[kind]);
    if (reply.verdict == OTLP_TOO_LARGE && count > 1) {
        queue->max_request_bytes = size_bytes / 2;
        return 0;
    }
    int64_t rejected = reply.verdict == OTLP_TAKEN ? reply.rejected : INT64_MAX;
    if (rejected > 0 || *reply.message)
        count_rejected(to, MIN(MAX(rejected, 0), (int64_t)count), error);
    queue->done += count;
    return 0;
}

static int compare_records(const void *first, const void *second)
{
    const struct record *a = first, *b = second;
    size_t left = a->resource->packed.offset, right = b->resource->packed.offset;
    if (left == right) {
        left = a->packed.offset;
        right = b->packed.offset;
    }
    return (left > right) - (left < right);
}

/* Logs go first. Many receivers take only traces, and each start would send them those again. */
static int send_batch(struct destination *destination, struct error *error)
{
    struct to_otlp *to = (struct to_otlp *)destination;
    destination->retry_after_s = 0;
    for (enum otlp_kind kind = 0; kind < OTLP_KINDS; kind++) {
        struct queue *queue = &to->queues[kind];
        if (queue->done == 0 && queue->count > 0)
            qsort(queue->records, queue->count, sizeof *queue->records, compare_records);
        while (queue->done < queue->count) {
            int r = send_request(to, kind, error);
            if (r < 0)
                return r;
        }
        queue->count = queue->done = 0;
    }
    HASH_FREE_ALL(to->resources);
    to->pile.size = 0;
    return 0;
}

static void destroy(struct destination *destination)
{
    struct to_otlp *to = (struct to_otlp *)destination;
    for (enum otlp_kind kind = 0; kind < OTLP_KINDS; kind++) {
        otlp_signal_deinit(&to->queues[kind].signal);
        free(to->queues[kind].records);
    }
    HASH_FREE_ALL(to->resources);
    json_decref(to->attributes);
    pile_deinit(&to->pile);
    pile_deinit(&to->scratch);
    http_free(to->http);
    free(to);
}

/* Where traces go, which names the cursor, and where logs go if traces go nowhere. */
static int choose_name(struct to_otlp *to, struct error *error)
{
    const struct otlp_signal *traces = &to->queues[OTLP_TRACES].signal;
    const struct otlp_signal *logs = &to->queues[OTLP_LOGS].signal;
    if (!traces->wanted && !logs->wanted)
        return fail(error, -EINVAL, "OTEL_TRACES_EXPORTER and OTEL_LOGS_EXPORTER are both none");
    to->destination.name = (traces->wanted ? traces : logs)->name.bytes;
    return 0;
}

int destination_new_otlp(const char *url, struct destination **made, struct error *error)
{
    struct to_otlp *to = table_allocate(sizeof *to);
    *to = (struct to_otlp){{NULL, add_event, add_process, is_full, send_batch, destroy},
                           .attributes = json_object()};
    AUTO(destination_free) struct destination *destination = &to->destination;
    AUTO_PILE struct pile headers = {0};
    int r = otlp_read_headers_file(&headers, error);
    for (enum otlp_kind kind = 0; r == 0 && kind < OTLP_KINDS; kind++) {
        to->queues[kind].max_request_bytes = SIZE_MAX;
        r = otlp_signal_init(&to->queues[kind].signal, kinds[kind], url, headers.bytes, error);
    }
    r = r ?: choose_name(to, error) ?: otlp_read_attributes(to->attributes, error);
    r = r ?: http_new(&to->http, error);
    if (r == 0)
        *made = TAKE(destination);
    return r;
}
