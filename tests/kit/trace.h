/* Passes and hooks that write down what is called, for tests of pipelines. */
#pragma once

#include <xlact/pipeline.h>

#include "tests/kit/expect.h"

/* The words written so far, with spaces between them. A module is a string: its name. */
extern char trace[4096];

void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * A pass that notes `word`, and the module after a colon unless that is NULL. It reports a change
 * if the word has a '+', and fails with -EDOM if it has a '!'.
 */
struct xlact_pass noting(const char *word);

/* A pipeline of such passes, and of such checkers where a word starts with '?'. */
struct xlact_pipeline *build_words(const char *name, const char *const *words);
#define build(name, ...) build_words((name), (const char *const[]){__VA_ARGS__, NULL})

/* Returns `outer`. */
struct xlact_pipeline *nest(struct xlact_pipeline *outer, struct xlact_pipeline *inner);

const char *own_name(void *context, const void *module);

/* Runs it on a NULL module with an empty trace, then frees it. */
int run_once(struct xlact_pipeline *pipeline, const struct xlact_pipeline_options *options);

int clear_trace(void **state);
#define traced_test(function) cmocka_unit_test_setup(function, clear_trace)

/* xlact_pipeline_add_debug_checker(), as built without NDEBUG and with it. */
int add_in_debug_build(struct xlact_pipeline *pipeline, const struct xlact_pass *checker);
int add_in_release_build(struct xlact_pipeline *pipeline, const struct xlact_pass *checker);
