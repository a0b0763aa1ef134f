/* Compile time by annotation, as a tree whose leaves are functions. Numbered scopes are merged. */
#pragma once

#include "client/cli/common/table.h"

/* Starts zeroed. */
struct scope_tree {
    struct scope_leaf *leaves;
    size_t n_leaves;
};

void scope_tree_add(struct scope_tree *tree, const struct event_view *event);

/* Empties it into a new root, as docs/report.md describes. */
json_t *scope_tree_finish(struct scope_tree *tree);
