#include "client/tensorflow/cxx.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"

bool (*cxx_serialize_to)(const void *message, void *bytes, int size);
void (*cxx_name_of_type)(struct cxx_string *name, int32_t type);
void (*cxx_operator_delete)(void *memory);

/* A status is a code above two bits of flags, or a pointer that older abseils mark in bit 0. */
struct cxx_status cxx_status_read(status_word status)
{
    if (status < STATUS_INLINE_LIMIT)
        return (struct cxx_status){(int32_t)(status >> 2), ""};
    const struct {
        int32_t references, code;
        struct cxx_string message;
    } *error = (const void *)(status & ~(status_word)1);
    return (struct cxx_status){error->code, error->message.text};
}

/* An allocator that the job has preloaded comes before libstdc++'s. */
void cxx_delete(const void *memory)
{
    void (*global)(void *memory) = dlsym(RTLD_DEFAULT, "_ZdlPv");
    (global ?: cxx_operator_delete)((void *)memory);
}

void cxx_string_deinit(const struct cxx_string *string)
{
    if (string->text != string->storage)
        cxx_delete(string->text);
}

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
