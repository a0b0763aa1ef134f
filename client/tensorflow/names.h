/* The names that a user knows, read out of the text that TensorFlow sends. */
#pragma once

#include "proto/bounds.h"

struct name {
    char text[NAME_BUFFER_BYTES];
};

/* `attend` for `__inference_attend_812`, and for its gradient. Other names stay as they are. */
void name_of_function(struct name *name, const char *cluster_name);

/* The op or the function that a remark is about, or "" unless its text names exactly one. */
void name_of_remark(struct name *name, int warning, const char *text);
