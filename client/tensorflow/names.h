/* The names that a user knows, read out of the text that TensorFlow sends. */
#pragma once

#include <stdbool.h>

#include "proto/bounds.h"

struct name {
    char text[NAME_BUFFER_BYTES];
};

/* `attend` for `__inference_attend_812`, and for its gradient. Other names stay as they are. */
void name_of_function(struct name *name, const char *cluster_name);

/* Whether auto-clustering made the function. */
bool name_is_cluster(const char *function);

/* Whether the function is of those that Python traces. */
bool name_is_traced(const char *function);

/* `AddV2` for the function in which eager code runs that op; false for any other function. */
bool name_of_eager_op(struct name *name, const char *function);

/* The op or the function that a remark is about, or "" unless its text names exactly one. */
void name_of_remark(struct name *name, int warning, const char *text);
