/* Which passes a run enables, by its options and the environment as they were when it started. */
#pragma once

#include <xlact/compiler.h>

#include "client/lib/kit/pipeline.h"

/* It starts zeroed, and needs clearing whether or not it could be read. */
struct selection {
    struct xlact_names disabled, only;
    bool none;
};

int selection_read(struct selection *selection, const struct xlact_pipeline_options *options,
                   struct xlact_error *error);

void selection_clear(struct selection *selection);

/* The index of the first enabled pass from `start` on, or else the number of passes. */
size_t selection_next(const struct selection *selection, const struct xlact_pipeline *pipeline,
                      size_t start);
