/* A pipeline as it is held: a tree, in which each pipeline owns those nested in it. */
#pragma once

#include <xlact/pipeline.h>

#include "client/lib/kit/pointers.h"

/* A pass, a checker or a nested pipeline. */
struct member {
    struct xlact_pass pass;
    struct xlact_pipeline *nested; /* then `pass` has only its name */
    _Atomic int64_t runs, changes, failures, total_us, own_us;
    char name[];
};

struct xlact_pipeline {
    struct pointers passes, checkers; /* of struct member */
    struct xlact_pipeline *owner;
    unsigned height; /* 1 with nothing nested in it */
    _Atomic bool has_run;
    char name[];
};
