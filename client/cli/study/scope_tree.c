#include "client/cli/study/scope_tree.h"

#include <string.h>

#include "base/hash.h"
#include "client/cli/study/scopes.h"

enum {
    LEAVES_MAX = 20000, /* the rest are one */
    DEPTH_MAX = 32,     /* deeper scopes count for the one at this depth */
};

/* One function under one annotation. */
struct scope_leaf {
    UT_hash_handle hh;
    uint64_t key;
    struct tally tally;
    int64_t longest_us;
    json_t *name, *longest; /* the annotation of its longest compilation */
};

static uint64_t key_of(const struct event_view *event)
{
    uint64_t key = table_digest(event, FIELD_NAME, 0);
    const char *annotation = event_text(event, FIELD_ANNOTATION);
    for (struct scope_name scope; scope_next(&annotation, &scope);)
        key = XXH3_64bits_withSeed(scope.text, scope.length, key);
    return key | 1;
}

static struct scope_leaf *find(const struct scope_tree *tree, uint64_t key)
{
    struct scope_leaf *leaf;
    HASH_FIND(hh, tree->leaves, &key, sizeof key, leaf);
    return leaf;
}

void scope_tree_add(struct scope_tree *tree, const struct event_view *event)
{
    uint64_t key = key_of(event);
    struct scope_leaf *leaf = find(tree, key);
    if (!leaf && tree->n_leaves >= LEAVES_MAX)
        leaf = find(tree, key = 0);
    if (!leaf) {
        leaf = table_allocate(sizeof *leaf);
        *leaf = (struct scope_leaf){
            .key = key,
            .longest_us = -1,
            .name = table_string(key ? event_text(event, FIELD_NAME) : "(the rest)")};
        HASH_ADD(hh, tree->leaves, key, sizeof key, leaf);
        tree->n_leaves++;
    }

    int64_t time_us = MAX(event_number(event, FIELD_COMPILE_TIME_US), 0);
    tally_add(&leaf->tally, (struct tally){1, time_us});
    if (time_us > leaf->longest_us) {
        leaf->longest_us = time_us;
        json_decref(leaf->longest);
        leaf->longest = table_string(key ? event_text(event, FIELD_ANNOTATION) : "");
    }
}

static void add_to_node(json_t *node, const struct scope_leaf *leaf)
{
    table_add(node, "compilations", leaf->tally.count);
    table_add(node, "compile_time_us", leaf->tally.compile_time_us);
    if (leaf->longest_us >= table_number(node, "longest_us")) {
        json_object_set_new(node, "longest_us", json_integer(leaf->longest_us));
        json_object_set(node, "longest_under", leaf->longest);
    }
}

static json_t *child_of(json_t *node, const char *kind, const char *name)
{
    if (!json_object_get(node, "children"))
        json_object_set_new(node, "children", json_object());
    return table_row(json_object_get(node, "children"), kind, name, NULL);
}

static void add_branch(json_t *node, const struct scope_leaf *leaf)
{
    const char *annotation = json_string_value(leaf->longest);
    struct scope_name scope;
    for (int depth = 0; depth < DEPTH_MAX && scope_next(&annotation, &scope); depth++) {
        add_to_node(node, leaf);
        AUTO(json_decref) json_t *name = table_format("%.*s", (int)scope.length, scope.text);
        node = child_of(node, "scope", json_string_value(name));
    }
    add_to_node(node, leaf);
    add_to_node(child_of(node, "function", json_string_value(leaf->name)), leaf);
}

static void sort_children(json_t *node)
{
    if (!json_object_get(node, "children"))
        return;
    json_t *children = table_sorted(json_object_get(node, "children"), "compile_time_us");
    json_object_set_new(node, "children", children);
    for (size_t i = 0; i < json_array_size(children); i++)
        sort_children(json_array_get(children, i));
}

json_t *scope_tree_finish(struct scope_tree *tree)
{
    json_t *root =
        json_pack("{sssisis{}}", "scope", "", "compilations", 0, "compile_time_us", 0, "children");
    for (struct scope_leaf *leaf = tree->leaves; leaf; leaf = leaf->hh.next) {
        add_branch(root, leaf);
        json_decref(leaf->name);
        json_decref(leaf->longest);
    }
    HASH_FREE_ALL(tree->leaves);
    sort_children(root);
    return root;
}
