/* Building a pipeline, and reading it back. */
#include "client/lib/kit/pipeline.h"

#include <string.h>

#include "base/cleanup.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/names.h"
#include "client/lib/widen.h"

int xlact_pipeline_new(const char *name, struct xlact_pipeline **out, struct xlact_error *error)
{
    if (!out)
        return refuse_null(error, "the place for the pipeline");
    *out = NULL;
    int r = name_check(name, "a pipeline", error);
    if (r < 0)
        return r;

    struct xlact_pipeline *pipeline = calloc(1, sizeof *pipeline + strlen(name) + 1);
    if (!pipeline)
        return refuse_memory(error);
    memcpy(pipeline->name, name, strlen(name) + 1);
    pipeline->height = 1;
    *out = pipeline;
    return 0;
}

static void free_members(struct pointers *members)
{
    for (size_t i = 0; i < members->length; i++) {
        struct member *member = members->items[i];
        if (member->nested)
            member->nested->owner = NULL;
        xlact_pipeline_free(member->nested);
        free(member);
    }
    free(members->items);
}

void xlact_pipeline_free(struct xlact_pipeline *pipeline)
{
    if (!pipeline || pipeline->owner)
        return;
    free_members(&pipeline->passes);
    free_members(&pipeline->checkers);
    free(pipeline);
}

static int check_open(const struct xlact_pipeline *pipeline, const char *name,
                      struct xlact_error *error)
{
    for (const struct xlact_pipeline *around = pipeline; around; around = around->owner)
        if (around->has_run)
            return refuse(error, -EBUSY,
                          "\"%s\" cannot be added to pipeline \"%s\", since \"%s\" has run", name,
                          pipeline->name, around->name);
    return 0;
}

static int append(struct pointers *members, const struct xlact_pass *pass,
                  struct xlact_pipeline *nested, struct xlact_error *error)
{
    struct member *member = calloc(1, sizeof *member + strlen(pass->name) + 1);
    if (!member || pointers_add(members, member) < 0) {
        free(member);
        return refuse_memory(error);
    }
    member->pass = *pass;
    member->pass.name = memcpy(member->name, pass->name, strlen(pass->name) + 1);
    member->nested = nested;
    return 0;
}

static int add(struct xlact_pipeline *pipeline, bool is_checker, const struct xlact_pass *pass,
               size_t size, struct xlact_error *error)
{
    struct xlact_pass full;
    pass = widen(pass, size, &full, sizeof full);
    if (!pipeline || !pass)
        return refuse_null(error, pipeline ? "the pass" : "the pipeline");
    int r = name_check(pass->name, is_checker ? "a checker" : "a pass", error)
                ?: check_open(pipeline, pass->name, error);
    if (r < 0)
        return r;
    if (!pass->run && !pass->run_group)
        return refuse(error, -EINVAL, "\"%s\" has no function to run", pass->name);
    return append(is_checker ? &pipeline->checkers : &pipeline->passes, pass, NULL, error);
}

int xlact_pipeline_add_pass_sized(struct xlact_pipeline *pipeline, const struct xlact_pass *pass,
                                  size_t size, struct xlact_error *error)
{
    return add(pipeline, false, pass, size, error);
}

int xlact_pipeline_add_checker_sized(struct xlact_pipeline *pipeline,
                                     const struct xlact_pass *checker, size_t size,
                                     struct xlact_error *error)
{
    return add(pipeline, true, checker, size, error);
}

static int check_nesting(const struct xlact_pipeline *pipeline, const struct xlact_pipeline *inner,
                         struct xlact_error *error)
{
    unsigned height = inner->height;
    for (const struct xlact_pipeline *around = pipeline; around; around = around->owner, height++)
        if (around == inner)
            return refuse(error, -ELOOP, "pipeline \"%s\" cannot be nested in itself", inner->name);
    if (inner->owner)
        return refuse(error, -EEXIST, "pipeline \"%s\" is nested in \"%s\" already", inner->name,
                      inner->owner->name);
    if (height > XLACT_MAX_PIPELINE_DEPTH)
        return refuse(error, -ELOOP, "\"%s\" in \"%s\" would nest pipelines more than %d deep",
                      inner->name, pipeline->name, XLACT_MAX_PIPELINE_DEPTH);
    return 0;
}

int xlact_pipeline_add_pipeline(struct xlact_pipeline *pipeline, struct xlact_pipeline *inner,
                                struct xlact_error *error)
{
    if (!pipeline || !inner)
        return refuse_null(error, "the pipeline");
    int r = check_open(pipeline, inner->name, error) ?: check_nesting(pipeline, inner, error);
    if (r == 0)
        r = append(&pipeline->passes, &(struct xlact_pass){.name = inner->name}, inner, error);
    if (r < 0)
        return r;

    inner->owner = pipeline;
    for (; inner->owner && inner->owner->height <= inner->height; inner = inner->owner)
        inner->owner->height = inner->height + 1;
    return 0;
}

typedef int visitor(void *context, const struct xlact_pass_statistics *pass);

static int visit_members(const struct xlact_pipeline *pipeline, size_t depth, visitor *visit,
                         void *context)
{
    int r = 0;
    for (size_t i = 0; i < pipeline->passes.length && r == 0; i++) {
        const struct member *member = pipeline->passes.items[i];
        const struct xlact_pass_statistics statistics = {
            .name = member->name,
            .pipeline = pipeline->name,
            .depth = depth,
            .is_pipeline = member->nested != NULL,
            .runs = member->runs,
            .changes = member->changes,
            .failures = member->failures,
            .total_us = member->total_us,
            .own_us = member->own_us,
        };
        r = visit(context, &statistics);
        if (r == 0 && member->nested)
            r = visit_members(member->nested, depth + 1, visit, context);
    }
    return r;
}

int xlact_pipeline_statistics(const struct xlact_pipeline *pipeline, visitor *visit, void *context)
{
    return pipeline && visit ? visit_members(pipeline, 0, visit, context) : -EINVAL;
}
