/*
 * Framing: a 4-byte little-endian length, then one protobuf message.
 *
 * protobuf-c pays for every field of a message, set or not, and wants a tree of structs. The
 * frame_put functions let the library write an envelope straight into its buffer and have
 * protobuf-c pack only the leaves. Each returns the end of what it wrote; the caller has made room.
 */
#pragma once

#include <endian.h>
#include <string.h>
#include <sys/types.h>

#include "proto/bounds.h"
#include "proto/wire.pb-c.h"

enum {
    FRAME_HEADER_BYTES = 4,
    FRAME_FIELD_MAX_BYTES = 5, /* the tag and length of a nested message */
};

/* The numbers of the fields that are written without protobuf-c. */
enum frame_field {
    FRAME_TIME = 1,
    FRAME_DETAILS = 2,
    COMPILATION_CLUSTER_NAME = 1,
    COMPILATION_COUNT = 2,
    COMPILATION_TIME = 3,
    COMPILATION_CUMULATIVE_TIME = 4,
    COMPILATION_USED_CACHE = 5,
    DETAILS_EXCLUSIONS = 5,
    CLUSTERING_SUMMARY = 3,
    SUMMARY_CLUSTERS = 3,
    SUMMARY_UNCLUSTERED_OPS = 4,
    CLUSTER_OPS = 3,
};

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* The size, with its header, of the frame that starts here. */
static inline size_t frame_size(const uint8_t header[static FRAME_HEADER_BYTES])
{
    uint32_t length;
    memcpy(&length, header, sizeof length);
    return FRAME_HEADER_BYTES + (size_t)le32toh(length);
}

/* The size of the first frame if all of it is here, else 0. */
static inline size_t frame_whole(struct bytes bytes)
{
    if (bytes.size < FRAME_HEADER_BYTES)
        return 0;
    size_t size = frame_size(bytes.data);
    return size <= bytes.size ? size : 0;
}

/* Fills in the header of the frame that spans from `frame` to `end`. */
static inline uint8_t *frame_seal(uint8_t *frame, uint8_t *end)
{
    uint32_t length = htole32((uint32_t)(end - frame - FRAME_HEADER_BYTES));
    memcpy(frame, &length, sizeof length);
    return end;
}

/* A fixed64. `field` is below 16. */
static inline uint8_t *frame_put_fixed(uint8_t *out, unsigned field, uint64_t number)
{
    uint64_t value = htole64(number);
    *out = (uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_64BIT);
    return mempcpy(out + 1, &value, sizeof value);
}

static inline uint8_t *frame_put_varint(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out = (uint8_t)number;
    return out + 1;
}

/* An int32, an int64 or a bool, left out if 0. `field` is below 16. */
static inline uint8_t *frame_put_number(uint8_t *out, unsigned field, int64_t number)
{
    *out = (uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_VARINT);
    return number ? frame_put_varint(out + 1, (uint64_t)number) : out;
}

/* Opens a nested message, whose content starts at the result. `field` is below 16. */
static inline uint8_t *frame_open(uint8_t *out, unsigned field)
{
    *out = (uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    return out + 2;
}

uint8_t *frame_close_long(uint8_t *content, size_t size);

static inline uint8_t *frame_close(uint8_t *content, uint8_t *end)
{
    size_t size = (size_t)(end - content);
    if (size >= 0x80)
        return frame_close_long(content, size);
    content[-1] = (uint8_t)size;
    return end;
}

static inline uint8_t *frame_put_bytes(uint8_t *out, unsigned field, ProtobufCBinaryData bytes)
{
    uint8_t *content = frame_open(out, field);
    return bytes.len ? frame_close(content, mempcpy(content, bytes.data, bytes.len)) : out;
}

static inline uint8_t *frame_put_fields(uint8_t *out, const ProtobufCMessage *message)
{
    return out + protobuf_c_message_pack(message, out);
}

static inline uint8_t *frame_put_nested(uint8_t *out, unsigned field,
                                        const ProtobufCMessage *message)
{
    uint8_t *content = frame_open(out, field);
    return frame_close(content, frame_put_fields(content, message));
}

/* A whole Frame or Reply whose body is `message`. `field` is the body's case. */
static inline uint8_t *frame_put(uint8_t *out, unsigned field, const ProtobufCMessage *message)
{
    return frame_seal(out, frame_put_nested(out + FRAME_HEADER_BYTES, field, message));
}

/* The room that frame_put() needs. */
static inline size_t frame_bound(const ProtobufCMessage *message)
{
    return FRAME_HEADER_BYTES + FRAME_FIELD_MAX_BYTES + protobuf_c_message_get_packed_size(message);
}

/* A C string or NULL as a bytes field, no longer than the daemon needs to cut it at `limit`. */
static inline ProtobufCBinaryData frame_text(const char *text, size_t limit)
{
    return (ProtobufCBinaryData){text ? strnlen(text, limit + TEXT_OVERHANG_BYTES) : 0,
                                 (uint8_t *)text};
}

extern const Wire__Empty frame_empty;
