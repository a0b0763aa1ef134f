#include "proto/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "proto/bounds.h"

/* No message is recursive, so the calls here go no deeper than the .proto files do. */
static void write_message(FILE *out, const ProtobufCMessage *message);

static bool has_room(FILE *out)
{
    return ftell(out) <= EVENT_MAX_JSON_BYTES && !ferror(out);
}

static void write_text(FILE *out, ProtobufCBinaryData text)
{
    char clean[NAME_MAX_BYTES + sizeof TEXT_ELLIPSIS];
    text_write(out, clean, text_clean(clean, text.data, text.len, NAME_MAX_BYTES), TEXT_JSON);
}

static void write_choice(FILE *out, const ProtobufCEnumDescriptor *choices, int number)
{
    const ProtobufCEnumValue *choice = protobuf_c_enum_descriptor_get_value(choices, number);
    if (choice)
        fprintf(out, "\"%s\"", choice->name);
    else
        fprintf(out, "\"%d\"", number);
}

static void write_element(FILE *out, const ProtobufCFieldDescriptor *field, const void *values,
                          size_t i)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        write_text(out, ((const ProtobufCBinaryData *)values)[i]);
        break;
    case PROTOBUF_C_TYPE_MESSAGE:
        write_message(out, ((const ProtobufCMessage *const *)values)[i]);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        fputs(((const protobuf_c_boolean *)values)[i] ? "true" : "false", out);
        break;
    case PROTOBUF_C_TYPE_ENUM:
        write_choice(out, field->descriptor, ((const int *)values)[i]);
        break;
    case PROTOBUF_C_TYPE_INT64:
        fprintf(out, "%" PRId64, ((const int64_t *)values)[i]);
        break;
    default:
        fprintf(out, "%d", ((const int32_t *)values)[i]);
    }
}

static void write_pair(FILE *out, const ProtobufCMessage *pair)
{
    const ProtobufCFieldDescriptor *key = &pair->descriptor->fields[0], *value = key + 1;
    write_element(out, key, (const char *)pair + key->offset, 0);
    putc(':', out);
    write_element(out, value, (const char *)pair + value->offset, 0);
}

static void write_field(FILE *out, const ProtobufCMessage *message,
                        const ProtobufCFieldDescriptor *field, bool pairs)
{
    const void *member = (const char *)message + field->offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        write_element(out, field, member, 0);
        return;
    }
    size_t count = *(const size_t *)((const char *)message + field->quantifier_offset);
    putc(pairs ? '{' : '[', out);
    for (size_t i = 0; i < count && has_room(out); i++) {
        if (i > 0)
            putc(',', out);
        if (pairs)
            write_pair(out, (*(const ProtobufCMessage *const *const *)member)[i]);
        else
            write_element(out, field, *(const void *const *)member, i);
    }
    putc(pairs ? '}' : ']', out);
}

static void write_message(FILE *out, const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        fputs(i ? ",\"" : "{\"", out);
        fputs(field->name, out);
        fputs("\":", out);
        write_field(out, message, field, false);
    }
    putc('}', out);
}

char *json_set_fields(struct event_view *event, const struct json_part *parts, size_t count)
{
    char *json = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&json, &size);
    if (!out)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const ProtobufCMessage *message = parts[i].message;
        if (message && parts[i].list)
            write_field(
                out, message,
                protobuf_c_message_descriptor_get_field_by_name(message->descriptor, parts[i].list),
                parts[i].pairs);
        else if (message)
            write_message(out, message);
        putc('\0', out);
    }
    bool whole = has_room(out);
    if (fclose(out) != 0 || !whole) {
        free(json);
        return NULL;
    }

    for (size_t i = 0, start = 0; i < count; i++) {
        size_t length = strlen(json + start);
        event_set_text(event, parts[i].field, json + start, length);
        start += length + 1;
    }
    return json;
}
