/* From text to a graph. */
#pragma once

#include "graph.h"

/* Fills a graph whose name is the expression. `bindings` are "NAME=NUMBER", and end in NULL. */
int parse(struct graph *graph, char *const *bindings, struct xlact_error *error);
