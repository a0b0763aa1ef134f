/* Runs AsString(Tanh(x)) through TensorFlow's C API. XLA has a kernel for Tanh alone. */
#pragma once

#include <stdbool.h>

#include "client/tensorflow/verdict.h"

struct session_settings {
    int32_t jit_level;
    bool cpu_global_jit;
    bool compile; /* Tanh, though it is too small a cluster */
};

struct verdict session_run(void *library, struct session_settings settings);
