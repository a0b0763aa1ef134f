/* The optimizer: a pipeline with another nested in it, and a checker. */
#pragma once

#include <xlact/pipeline.h>

#include "graph.h"

/* Either way, the caller frees what is left in `*optimizer`. */
int optimizer_new(struct xlact_pipeline **optimizer, struct xlact_error *error);

/* Writes the graph into `dump_directory`, unless that is NULL, as it changes. */
int optimizer_run(struct xlact_pipeline *optimizer, struct graph *graph, const char *dump_directory,
                  struct xlact_error *error);

void optimizer_print_statistics(const struct xlact_pipeline *optimizer);
