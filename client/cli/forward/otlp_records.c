#include "client/cli/forward/otlp_records.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/units.h"
#include "client/cli/common/spelling.h"
#include "client/cli/common/table.h"

#define KEY_PREFIX "xlact."

enum {
    ATTRIBUTES_MAX = N_FIELDS + 8,
    KEY_MAX_BYTES = 48,
    VALUE_MAX_BYTES = 256 << 10, /* so that no one record is too large for a receiver */
};

enum otlp_kind otlp_kind_of(const struct event_view *event)
{
    switch (event_number(event, FIELD_KIND)) {
    case KIND_COMPILATION:
    case KIND_PASS:
        return OTLP_TRACES;
    case KIND_REMARK:
    case KIND_CLUSTERING:
    case KIND_LOSS:
        return OTLP_LOGS;
    default:
        return event_has(event, FIELD_ERROR) ? OTLP_LOGS : OTLP_KINDS;
    }
}

void otlp_pack(struct pile *out, const ProtobufCMessage *message)
{
    char *room = pile_room(out, protobuf_c_message_get_packed_size(message));
    out->size += protobuf_c_message_pack(message, (uint8_t *)room);
}

struct attributes {
    size_t count;
    uint32_t dropped;
    Otlp__KeyValue *list[ATTRIBUTES_MAX];
    struct attribute {
        Otlp__KeyValue pair;
        Otlp__Value value;
        char text[24];
    } items[ATTRIBUTES_MAX];
};

static void set_text(Otlp__Value *value, const char *text)
{
    value->has_text = true;
    value->text = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static struct attribute *add(struct attributes *attributes, const char *key)
{
    struct attribute *item = &attributes->items[attributes->count];
    *item = (struct attribute){OTLP__KEY_VALUE__INIT, OTLP__VALUE__INIT};
    item->pair.key = (char *)key;
    item->pair.value = &item->value;
    attributes->list[attributes->count++] = &item->pair;
    return item;
}

static const char *key_of(enum field_id id)
{
    static char keys[N_FIELDS][KEY_MAX_BYTES];
    if (!*keys[id])
        snprintf(keys[id], sizeof keys[id], KEY_PREFIX "%s", fields[id].name);
    return keys[id];
}

/* As `-o json` has it, but that a list is JSON text. */
static void add_field(struct attributes *attributes, const char *key,
                      const struct event_view *event, enum field_id id)
{
    if (!event_has(event, id))
        return;
    if (field_is_text(id) && event->values[id].length > VALUE_MAX_BYTES) {
        attributes->dropped++;
        return;
    }
    struct attribute *item = add(attributes, key);
    int64_t number = event->values[id].number;
    if (field_is_text(id)) {
        set_text(&item->value, event->values[id].text);
    } else if (fields[id].type == TYPE_HEX || fields[id].type == TYPE_ENUM) {
        set_text(&item->value, spell_field(id, number, item->text));
    } else {
        item->value.has_flag = fields[id].type == TYPE_BOOLEAN;
        item->value.has_number = !item->value.has_flag;
        item->value.flag = number != 0;
        item->value.number = number;
    }
}

static void start_with_fields(struct attributes *attributes, const struct event_view *event,
                              field_set set)
{
    attributes->count = attributes->dropped = 0;
    FOR_EACH_FIELD(id, event->present & set)
        add_field(attributes, key_of(id), event, id);
}

/* A record has a place of its own for the time, and an id means nothing beyond its store. */
static void start_with_own_fields(struct attributes *attributes, const struct event_view *event)
{
    start_with_fields(
        attributes, event,
        ~(field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_ID)));
    add_field(attributes, "thread.id", event, FIELD_TID);
}

/* Messages that are packed end to end are one, with their lists joined. */
static void pack_attribute(struct pile *out, Otlp__KeyValue *pair)
{
    Otlp__Resource resource = OTLP__RESOURCE__INIT;
    resource.n_attributes = 1;
    resource.attributes = &pair;
    otlp_pack(out, &resource.base);
}

void otlp_pack_resource(struct pile *out, const struct event_view *event, json_t *overrides)
{
    struct attributes attributes;
    start_with_fields(&attributes, event, field_sets.home[HOME_PROCESS]);
    set_text(&add(&attributes, "service.name")->value, event_has(event, FIELD_PROGRAM)
                                                           ? event_text(event, FIELD_PROGRAM)
                                                           : "unknown_service");
    add_field(&attributes, "service.instance.id", event, FIELD_PRODUCER);
    add_field(&attributes, "host.name", event, FIELD_HOST);
    add_field(&attributes, "process.pid", event, FIELD_PID);
    add_field(&attributes, "process.user.id", event, FIELD_UID);
    set_text(&add(&attributes, "telemetry.sdk.name")->value, "xlact");
    set_text(&add(&attributes, "telemetry.sdk.language")->value, "c");
    set_text(&add(&attributes, "telemetry.sdk.version")->value, XLACT_VERSION);
    for (size_t i = 0; i < attributes.count; i++)
        if (!json_object_get(overrides, attributes.list[i]->key))
            pack_attribute(out, attributes.list[i]);

    const char *key;
    json_t *value;
    json_object_foreach(overrides, key, value) {
        attributes.count = 0;
        set_text(&add(&attributes, key)->value, json_string_value(value));
        pack_attribute(out, attributes.list[0]);
    }
}

/* Every host of a run arrives at the same. */
static XXH128_canonical_t trace_id_of(const struct event_view *event)
{
    const char *run = event_text(event, FIELD_RUN), *name = event_text(event, FIELD_RUN_NAME);
    uint64_t owner = (uint64_t)event_number(event, *run ? FIELD_UID : FIELD_PRODUCER);
    uint64_t seed = XXH3_64bits_withSeed(name, strlen(name), owner);
    XXH128_canonical_t id;
    XXH128_canonicalFromHash(&id, XXH3_128bits_withSeed(run, strlen(run), seed));
    return id;
}

static uint64_t span_id_of(const struct event_view *event, int64_t seq)
{
    const uint64_t identity[] = {htole64(event_number(event, FIELD_UID)),
                                 htole64(event_number(event, FIELD_PRODUCER)), htole64(seq)};
    return htobe64(XXH3_64bits(identity, sizeof identity) ?: 1);
}

#define BYTES_OF(variable) ((ProtobufCBinaryData){sizeof(variable), (uint8_t *)&(variable)})

static uint64_t nanoseconds(int64_t time_us)
{
    return MIN((uint64_t)MAX(time_us, 0), UINT64_MAX / NS_PER_US) * NS_PER_US;
}

void otlp_pack_span(struct pile *out, const struct event_view *event, int64_t start_seq)
{
    struct attributes attributes;
    start_with_own_fields(&attributes, event);
    int64_t kind = event_number(event, FIELD_KIND), end_us = event_number(event, FIELD_TIME);
    bool is_pass = kind == KIND_PASS;
    int64_t duration_us = event_number(event, is_pass ? FIELD_DURATION_US : FIELD_COMPILE_TIME_US);
    XXH128_canonical_t trace_id = trace_id_of(event);
    uint64_t start_id = span_id_of(event, start_seq);
    uint64_t id =
        start_seq && !is_pass ? start_id : span_id_of(event, event_number(event, FIELD_SEQ));

    Otlp__Status status = OTLP__STATUS__INIT;
    status.code = OTLP__STATUS__CODE__ERROR;
    status.message = (char *)event_text(event, FIELD_ERROR);
    Otlp__Span span = OTLP__SPAN__INIT;
    span.trace_id = BYTES_OF(trace_id);
    span.span_id = BYTES_OF(id);
    span.has_parent_span_id = start_seq && is_pass;
    span.parent_span_id = BYTES_OF(start_id);
    span.name = (char *)(event_has(event, FIELD_NAME) ? event_text(event, FIELD_NAME)
                                                      : field_choice(FIELD_KIND, kind));
    span.kind = OTLP__SPAN__KIND__INTERNAL;
    span.start_time_unix_nano = nanoseconds(saturating_add(end_us, -MAX(duration_us, 0)));
    span.end_time_unix_nano = nanoseconds(end_us);
    span.n_attributes = attributes.count;
    span.attributes = attributes.list;
    span.has_dropped_attributes_count = attributes.dropped > 0;
    span.dropped_attributes_count = attributes.dropped;
    span.status = event_has(event, FIELD_ERROR) ? &status : NULL;
    otlp_pack(out, &span.base);
}

static void describe(struct pile *words, const struct event_view *event)
{
    int64_t lost =
        event_number(event, event_has(event, FIELD_STATE) ? FIELD_EVICTED : FIELD_DROPPED);
    const char *name = event_text(event, FIELD_NAME), *joint = *name ? ": " : "";
    if (event_has(event, FIELD_STATE) && lost == 0) {
        pile_format(words, "the last events of this process may be missing");
    } else if (lost) {
        pile_format(words, "%s event%s lost", say_count(lost).text, plural(lost));
    } else if (event_number(event, FIELD_KIND) == KIND_CLUSTERING) {
        pile_format(words, "%s%s%s nodes clustered, %s not", name, joint,
                    say_count(event_number(event, FIELD_CLUSTERED_NODE_COUNT)).text,
                    say_count(event_number(event, FIELD_UNCLUSTERED_NODE_COUNT)).text);
    } else if (event_number(event, FIELD_KIND) == KIND_REMARK) {
        const char *text = event_text(event, FIELD_DEBUG_INFORMATION);
        pile_format(words, "%s%s%s%s%s", name, joint,
                    field_choice(FIELD_WARNING, event_number(event, FIELD_WARNING)) ?: "remark",
                    *text ? ": " : "", text);
    } else {
        pile_format(words, "%s%s%s", name, joint, event_text(event, FIELD_ERROR));
    }
}

void otlp_pack_log(struct pile *out, const struct event_view *event)
{
    struct attributes attributes;
    start_with_own_fields(&attributes, event);
    AUTO_PILE struct pile words = {0};
    describe(&words, event);
    Otlp__Value body = OTLP__VALUE__INIT;
    set_text(&body, words.bytes);

    bool is_process = event_has(event, FIELD_STATE);
    int64_t kind = event_number(event, FIELD_KIND);
    char event_name[KEY_MAX_BYTES];
    snprintf(event_name, sizeof event_name, KEY_PREFIX "%s",
             is_process ? "gap" : field_choice(FIELD_KIND, kind) ?: "unknown");
    XXH128_canonical_t trace_id = trace_id_of(event);

    Otlp__LogRecord log = OTLP__LOG_RECORD__INIT;
    log.time_unix_nano = nanoseconds(
        saturating_add(event_number(event, FIELD_TIME), event_number(event, FIELD_DURATION_US)));
    log.observed_time_unix_nano = (uint64_t)realtime_ns();
    log.severity_number = kind == KIND_CLUSTERING ? OTLP__LOG_RECORD__SEVERITY__INFO
                                                  : OTLP__LOG_RECORD__SEVERITY__WARN;
    log.severity_text = kind == KIND_CLUSTERING ? "INFO" : "WARN";
    log.body = &body;
    log.n_attributes = attributes.count;
    log.attributes = attributes.list;
    log.has_dropped_attributes_count = attributes.dropped > 0;
    log.dropped_attributes_count = attributes.dropped;
    log.trace_id = BYTES_OF(trace_id);
    log.event_name = event_name;
    otlp_pack(out, &log.base);
}
