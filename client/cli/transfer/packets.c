#include "client/cli/transfer/packets.h"

#include <inttypes.h>

#include "base/clock.h"
#include "client/cli/common/table.h"
#include "client/cli/transfer/perfetto.pb-c.h"

enum {
    SEQUENCE_STATE_CLEARED = 1,
    ARGUMENT_MAX_BYTES = 64 << 10, /* a registry or a summary past this is of no use in a viewer */
};

/* The track and the timestamp say these. */
#define PLACING_FIELDS                                                               \
    (field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_KIND) | \
     FIELD_BIT(FIELD_TID))

struct file_buffer {
    ProtobufCBuffer base;
    FILE *out;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
    if (size > 0)
        fwrite_unlocked(data, 1, size, ((struct file_buffer *)buffer)->out);
}

static void put(struct packets *packets, Perfetto__TracePacket *packet)
{
    packet->has_trusted_packet_sequence_id = true;
    packet->trusted_packet_sequence_id = 1;
    packet->has_sequence_flags = !packets->begun;
    packet->sequence_flags = SEQUENCE_STATE_CLEARED;
    packets->begun = true;

    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    trace.n_packet = 1;
    trace.packet = &packet;
    struct file_buffer buffer = {{append}, packets->out};
    perfetto__trace__pack_to_buffer(&trace, &buffer.base);
}

static uint64_t put_track(struct packets *packets, Perfetto__TrackDescriptor *track,
                          uint64_t parent)
{
    track->uuid = ++packets->last_track;
    track->has_parent_uuid = parent != 0;
    track->parent_uuid = parent;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.track_descriptor = track;
    put(packets, &packet);
    return track->uuid;
}

uint64_t packets_add_process(struct packets *packets, int32_t pid, const struct event_view *event)
{
    static const enum field_id labelled[] = {FIELD_RUN, FIELD_RUN_NAME,  FIELD_HOST,
                                             FIELD_PID, FIELD_FRAMEWORK, FIELD_RANK};
    char texts[ARRAY_LENGTH(labelled)][NAME_BUFFER_BYTES + 32], *labels[ARRAY_LENGTH(labelled)];
    Perfetto__ProcessDescriptor process = PERFETTO__PROCESS_DESCRIPTOR__INIT;
    for (size_t i = 0; i < ARRAY_LENGTH(labelled); i++) {
        enum field_id id = labelled[i];
        if (field_is_text(id))
            snprintf(texts[i], sizeof texts[i], "%s %s", fields[id].name, event_text(event, id));
        else
            snprintf(texts[i], sizeof texts[i], "%s %" PRId64, fields[id].name,
                     event_number(event, id));
        if (event_has(event, id))
            labels[process.n_process_labels++] = texts[i];
    }
    process.process_labels = labels;
    process.pid = pid;
    process.process_name =
        event_has(event, FIELD_PROGRAM) ? (char *)event_text(event, FIELD_PROGRAM) : NULL;
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.process = &process;
    return put_track(packets, &track, 0);
}

uint64_t packets_add_thread(struct packets *packets, uint64_t process, int32_t pid, int64_t tid)
{
    Perfetto__ThreadDescriptor thread = PERFETTO__THREAD_DESCRIPTOR__INIT;
    thread.pid = pid;
    thread.tid = tid;
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.thread = &thread;
    return put_track(packets, &track, process);
}

uint64_t packets_add_track(struct packets *packets, uint64_t parent, const char *name)
{
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.name = (char *)name;
    return put_track(packets, &track, parent);
}

static void put_event(struct packets *packets, Perfetto__TrackEvent *event, uint64_t track,
                      int64_t time_us)
{
    event->track_uuid = track;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.has_timestamp = true;
    packet.timestamp = (uint64_t)time_us * NS_PER_US;
    packet.track_event = event;
    put(packets, &packet);
}

static Perfetto__DebugAnnotation argument_of(enum field_id id, const struct value *value)
{
    Perfetto__DebugAnnotation argument = PERFETTO__DEBUG_ANNOTATION__INIT;
    argument.name = (char *)fields[id].name;
    if (field_is_text(id))
        argument.string_value =
            value->length <= ARGUMENT_MAX_BYTES ? (char *)value->text : "(see `xlact query`)";
    else if (fields[id].type == TYPE_ENUM)
        argument.string_value = (char *)field_choice(id, value->number);
    argument.has_bool_value = fields[id].type == TYPE_BOOLEAN;
    argument.has_int_value = !argument.string_value && !argument.has_bool_value;
    argument.bool_value = value->number != 0;
    argument.int_value = value->number;
    return argument;
}

static void put_described(struct packets *packets, Perfetto__TrackEvent__Type type, uint64_t track,
                          int64_t time_us, const struct event_view *event)
{
    Perfetto__DebugAnnotation arguments[N_FIELDS], *pointers[N_FIELDS];
    Perfetto__TrackEvent described = PERFETTO__TRACK_EVENT__INIT;
    described.type = type;
    described.debug_annotations = pointers;
    FOR_EACH_FIELD(id, event->present & field_sets.listed & ~PLACING_FIELDS) {
        arguments[id] = argument_of(id, &event->values[id]);
        pointers[described.n_debug_annotations++] = &arguments[id];
    }

    int64_t kind = event_number(event, FIELD_KIND);
    const char *category = !event_has(event, FIELD_KIND)    ? "phase"
                           : kind == KIND_COMPILATION_START ? "unfinished"
                                                            : field_choice(FIELD_KIND, kind);
    const char *warning = kind == KIND_REMARK
                              ? field_choice(FIELD_WARNING, event_number(event, FIELD_WARNING))
                              : NULL;
    const char *name = event_has(event, FIELD_NAME) ? event_text(event, FIELD_NAME) : category;
    AUTO(json_decref) json_t *marked = NULL;
    if (kind == KIND_COMPILATION_START)
        marked = table_format("%s (unfinished)", name);
    described.category = (char *)category;
    described.name = (char *)(warning ?: json_string_value(marked) ?: name);
    put_event(packets, &described, track, time_us);
}

void packets_begin(struct packets *packets, uint64_t track, int64_t time_us,
                   const struct event_view *event)
{
    put_described(packets, PERFETTO__TRACK_EVENT__TYPE__SLICE_BEGIN, track, time_us, event);
}

void packets_instant(struct packets *packets, uint64_t track, int64_t time_us,
                     const struct event_view *event)
{
    put_described(packets, PERFETTO__TRACK_EVENT__TYPE__INSTANT, track, time_us, event);
}

void packets_end(struct packets *packets, uint64_t track, int64_t time_us)
{
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__SLICE_END;
    put_event(packets, &event, track, time_us);
}
