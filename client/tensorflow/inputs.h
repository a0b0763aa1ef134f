/* Reads what XLA specializes on out of TensorFlow's XlaArgument. Any thread. */
#pragma once

#include "client/tensorflow/cxx.h"

struct input {
    char dtype[24]; /* as Python spells it */
    int64_t *shape; /* to be freed */
    size_t rank;
    char value[32]; /* of a compile-time constant: a scalar, or else a digest */
};

/* An absl::Span<const XlaArgument>. */
struct arguments {
    const char *first;
    size_t length;
};

struct argument_layout {
    uint16_t size_bytes, constant_offset;
};

/* What input_read() needs in its caller's table of symbols, with CXX_TYPE_NAME and CXX_DELETE. */
extern void (*input_sizes_of)(struct cxx_vector *sizes, const void *argument);
extern struct cxx_view (*input_bytes_of)(const void *tensor);
#define INPUT_SIZES "_ZNK10tensorflow11XlaArgument14DimensionSizesEv", &input_sizes_of
#define INPUT_BYTES "_ZNK10tensorflow6Tensor11tensor_dataEv", &input_bytes_of

/* For the probe, whose arguments are a constant int32[2] and a float32[2,3]. 0 if not found. */
struct argument_layout input_find_layout(struct arguments arguments);

/* False if memory is short. */
bool input_read(struct input *input, struct arguments arguments, size_t index,
                struct argument_layout layout);
