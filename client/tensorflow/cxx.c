#include "client/tensorflow/cxx.h"

#include <limits.h>
#include <string.h>

#include "base/cleanup.h"

bool (*cxx_serialize_to)(const void *message, void *bytes, int size);

struct cxx_string cxx_string_of(const char *text)
{
    return (struct cxx_string){text, strlen(text)};
}

uint8_t *cxx_serialize(const void *message, cxx_byte_size *byte_size, size_t *size)
{
    *size = byte_size(message);
    AUTO(free) uint8_t *bytes = *size < INT_MAX ? malloc(*size + 1) : NULL;
    return bytes && cxx_serialize_to(message, bytes, (int)*size) ? TAKE(bytes) : NULL;
}

void *cxx_convert(const void *message, cxx_byte_size *byte_size,
                  const ProtobufCMessageDescriptor *type)
{
    size_t size;
    AUTO(free) uint8_t *bytes = cxx_serialize(message, byte_size, &size);
    return bytes ? protobuf_c_message_unpack(type, NULL, size, bytes) : NULL;
}

void cxx_converted_at(void *variable)
{
    protobuf_c_message_free_unpacked(*(ProtobufCMessage **)variable, NULL);
}
