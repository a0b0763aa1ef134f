/* What TensorFlow tells its graph passes: the beginning of a GraphOptimizationPassOptions. */
#pragma once

#include "client/tensorflow/cxx.h"

struct graph_options {
    struct cxx_string session_handle;
    const struct {
        void *environment;
        struct cxx_string target;
        char config[];
    } * session;
    const void *cost_model, *functions, *devices, *composite_devices, *graph, *partitions;
    bool is_function;
    const void *default_device, *function;
    bool infers_shapes;
    struct cxx_string function_name; /* `debug_filename_prefix` */
};
