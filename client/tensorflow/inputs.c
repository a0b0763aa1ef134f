#include "client/tensorflow/inputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/words.h"

enum {
    ARGUMENT_MAX_BYTES = 1024,
    KIND_CONSTANT = 1,
    KIND_CONSTANT_VARIABLE = 3,
    KIND_PARAMETER = 4,
};

/* A TensorShape with small sizes, which is also how a Tensor begins. */
struct shape {
    uint16_t sizes[6];
    uint8_t unused, type, rank, form;
    int64_t n_elements;
};

struct argument {
    int32_t kind, type;
    struct shape shape;
};

void (*input_sizes_of)(struct cxx_vector *sizes, const void *argument);
struct cxx_view (*input_bytes_of)(const void *tensor);

static bool is_shape(const void *memory, uint8_t rank, int64_t n_elements)
{
    const struct shape *shape = memory;
    return shape->rank == rank && shape->n_elements == n_elements;
}

/* An argument that is no constant holds an empty vector in that place. */
struct argument_layout input_find_layout(struct arguments arguments)
{
    for (uint16_t size = 64; arguments.length == 2 && size < ARGUMENT_MAX_BYTES; size += 8) {
        const struct argument *second = (const void *)(arguments.first + size);
        if (second->kind != KIND_PARAMETER || second->type != TYPE_FLOAT ||
            !is_shape(&second->shape, 2, 6))
            continue;
        for (uint16_t at = sizeof *second; at + sizeof(struct shape) < size; at += 8)
            if (is_shape(arguments.first + at, 1, 2) && is_shape(arguments.first + size + at, 1, 0))
                return (struct argument_layout){size, at};
    }
    return (struct argument_layout){0};
}

static void name_type(int32_t type, struct words words)
{
    struct cxx_string name;
    CXX_CALL(cxx_name_of_type, &name, type);
    words_add(&words, "%s",
              type == TYPE_FLOAT    ? "float32"
              : type == TYPE_DOUBLE ? "float64"
              : type == TYPE_HALF   ? "float16"
                                    : name.text);
    cxx_string_deinit(&name);
}

static void describe_constant(int32_t type, bool is_scalar, struct cxx_view bytes,
                              struct words words)
{
    const void *data = bytes.text;
    if (is_scalar && type == TYPE_INT32)
        words_add(&words, "%" PRId32, *(const int32_t *)data);
    else if (is_scalar && type == TYPE_INT64)
        words_add(&words, "%" PRId64, *(const int64_t *)data);
    else if (is_scalar && type == TYPE_BOOL)
        words_add(&words, "%s", *bytes.text ? "True" : "False");
    else if (is_scalar && type == TYPE_FLOAT)
        words_add(&words, "%.9g", *(const float *)data);
    else if (is_scalar && type == TYPE_DOUBLE)
        words_add(&words, "%.17g", *(const double *)data);
    else
        words_add(&words, "#%08" PRIx32, (uint32_t)XXH3_64bits(data, bytes.length));
}

bool input_read(struct input *input, struct arguments arguments, size_t index,
                struct argument_layout layout)
{
    const char *memory = arguments.first + index * layout.size_bytes;
    const struct argument *argument = (const void *)memory;
    struct cxx_vector sizes;
    CXX_CALL(input_sizes_of, &sizes, argument);
    size_t size_bytes = cxx_vector_bytes(&sizes);
    *input = (struct input){.shape = malloc(size_bytes + 1), .rank = size_bytes / sizeof(int64_t)};
    if (input->shape && size_bytes)
        memcpy(input->shape, sizes.begin, size_bytes);
    cxx_delete(sizes.begin);
    name_type(argument->type, WORDS_IN(input->dtype));

    /* TensorFlow also makes a constant of every empty tensor. */
    if (argument->kind == KIND_CONSTANT || argument->kind == KIND_CONSTANT_VARIABLE) {
        struct cxx_view bytes = input_bytes_of(memory + layout.constant_offset);
        if (bytes.length)
            describe_constant(argument->type, input->rank == 0, bytes, WORDS_IN(input->value));
    }
    return input->shape;
}
