/*
 * C++ values as libstdc++ and the Itanium ABI lay them out. A function that returns one is called
 * as returns.h says. No compiler checks any of this, so the probe does.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "client/tensorflow/returns.h"

/* An absl::Status is one word. Which word means OK depends on the version of abseil. */
typedef uintptr_t status_word;
#define STATUS_INLINE_LIMIT 4096 /* a larger word is a pointer */

struct cxx_status {
    enum {
        STATUS_OK = 0,
        STATUS_UNIMPLEMENTED = 12
    } code;
    const char *message; /* which lasts as long as the status */
};

struct cxx_status cxx_status_read(status_word status);

/* Some of tensorflow::DataType. */
enum {
    TYPE_FLOAT = 1,
    TYPE_DOUBLE = 2,
    TYPE_INT32 = 3,
    TYPE_STRING = 7,
    TYPE_INT64 = 9,
    TYPE_BOOL = 10,
    TYPE_HALF = 19,
    TYPE_RESOURCE = 20,
    TYPE_VARIANT = 21,
};

struct cxx_string {
    const char *text; /* ends in a NUL */
    size_t length;
    char storage[16];
};

/* `const std::string &` in a mangled name. */
#define CXX_STRING_REFERENCE "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/* An std::string_view. */
struct cxx_view {
    size_t length;
    const char *text;
};

struct cxx_vector {
    void *begin, *end, *capacity;
};

/* An std::unordered_set<std::string>. */
struct cxx_set {
    void *buckets;
    size_t n_buckets;
    const struct cxx_set_node {
        const struct cxx_set_node *next;
        struct cxx_string value;
    } * first;
    size_t length;
};

static inline size_t cxx_vector_bytes(const struct cxx_vector *vector)
{
    return (uintptr_t)vector->end - (uintptr_t)vector->begin;
}

/* For a `const std::string &` parameter. It borrows `text`. */
struct cxx_string cxx_string_of(const char *text);

/* The entry that the two functions below need in their caller's table of symbols. */
extern void (*cxx_operator_delete)(void *memory);
#define CXX_DELETE "_ZdlPv", &cxx_operator_delete

/* For what TensorFlow has returned. */
void cxx_delete(const void *memory);
void cxx_string_deinit(const struct cxx_string *string);

/* With its entry for a table of symbols. */
extern void (*cxx_name_of_type)(struct cxx_string *name, int32_t type);
#define CXX_TYPE_NAME "_ZN10tensorflow14DataTypeStringB5cxx11ENS_8DataTypeE", &cxx_name_of_type

typedef size_t cxx_byte_size(const void *message);

/* The entry that the two functions below need in their caller's table of symbols. */
extern bool (*cxx_serialize_to)(const void *message, void *bytes, int size);
#define CXX_SERIALIZE "_ZNK6google8protobuf11MessageLite16SerializeToArrayEPvi", &cxx_serialize_to

/* The bytes of one of TensorFlow's messages, to be freed, or NULL. */
uint8_t *cxx_serialize(const void *message, cxx_byte_size *byte_size, size_t *size);

/* The same as a message of ours, or NULL. */
void *cxx_convert(const void *message, cxx_byte_size *byte_size,
                  const ProtobufCMessageDescriptor *type);

/* For `AUTO(cxx_converted)`. */
void cxx_converted_at(void *variable);
