/* Runs small graphs through TensorFlow's C API, on the calling thread. */
#pragma once

#include <stdbool.h>

#include "client/tensorflow/verdict.h"

struct session_settings {
    int32_t jit_level;
    bool cpu_global_jit;
    bool compile; /* Tanh, though it is too small a cluster */
};

/* AsString(Tanh(x)). XLA has a kernel for Tanh alone. */
struct verdict session_run(void *library, struct session_settings settings);

#define RESHAPE_FUNCTION "reshaping"

struct reshape {
    int32_t rows; /* it fails unless they divide 6 */
    bool in_function;
};

/* One cluster, which reshapes `matrix`, a float32[2,3], to `sizes`, which are [rows, -1]. */
struct verdict session_reshape(void *library, struct reshape reshape);
