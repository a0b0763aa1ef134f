/*
 * Running a pipeline. After a pass come the cleanup hook, the dump hook and the checkers, and then
 * its event, which carries the verdict of the checkers. Its duration ends with the cleanup, so
 * dumps and checks count towards the pipeline around it.
 */
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "client/lib/kit/calls.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/pipeline_selection.h"
#include "client/lib/widen.h"

struct run {
    struct xlact_pipeline_options options;
    struct selection selection;
    struct xlact_module_group *group; /* a lone module is a group of one */
    bool is_lone;
    struct xlact_error error;
};

static int run_pipeline(struct run *run, const struct xlact_pipeline *pipeline, bool *changed);

static const char *module_name(const struct run *run, const void *module)
{
    return run->options.module_name ? run->options.module_name(run->options.context, module) : NULL;
}

static const char *subject_name(const struct run *run)
{
    return run->is_lone ? module_name(run, run->group->modules[0]) : run->group->name;
}

/* Makes a callback's result 0 or -errno, with words that name what it was working on. */
static int explain(struct run *run, int r, const char *subject)
{
    struct xlact_error *error = &run->error;
    char words[128];
    error->text[sizeof error->text - 1] = '\0';
    if (r > 0)
        r = refuse(error, -EINVAL, "it returned %d, which is neither 0 nor -errno", r);
    else if (!*error->text)
        xlact_fail(error, r, "%s", strerror_r((int)-(unsigned)r, words, sizeof words));
    return subject ? refuse(error, r, "in \"%s\": %s", subject, error->text) : r;
}

/* Calls a pass or a checker on all that is being compiled. */
static int apply(struct run *run, const struct xlact_pass *pass, bool *changed)
{
    if (run->is_lone && !pass->run)
        return refuse(&run->error, -ENOTSUP, "it runs on a group, and was given one module");
    if (!run->is_lone && pass->run_group) {
        *run->error.text = '\0';
        int r = pass->run_group(pass->context, run->group, changed, &run->error);
        return r == 0 ? 0 : explain(run, r, run->group->name);
    }

    for (size_t i = 0; i < run->group->length; i++) {
        bool changed_one = false;
        *run->error.text = '\0';
        int r = pass->run(pass->context, run->group->modules[i], &changed_one, &run->error);
        *changed |= changed_one;
        if (r != 0)
            return explain(run, r, module_name(run, run->group->modules[i]));
    }
    return 0;
}

static int check(struct run *run, const struct xlact_pipeline *pipeline, const char *after)
{
    for (size_t i = 0; i < pipeline->checkers.length; i++) {
        const struct member *checker = pipeline->checkers.items[i];
        XLACT_SCOPED_ANNOTATION(checker->name);
        bool changed = false;
        int r = apply(run, &checker->pass, &changed);
        if (r == 0 && changed)
            r = refuse(&run->error, -EPERM, "it reported a change, which a checker must not make");
        if (r < 0)
            return refuse(&run->error, r,
                          "checker \"%s\" of pipeline \"%s\" failed after \"%s\": %s",
                          checker->name, pipeline->name, after, run->error.text);
    }
    return 0;
}

/* Returns the names of the files that were written, to be freed, or NULL. */
static char *dump(struct run *run, const struct xlact_pipeline *pipeline, const char *after,
                  size_t next, bool changed)
{
    if (!run->options.dump)
        return NULL;
    const struct member *following =
        next < pipeline->passes.length ? pipeline->passes.items[next] : NULL;
    const struct xlact_dump_point point = {
        pipeline->name, after, following ? following->name : XLACT_PIPELINE_END, changed};
    char *files = NULL;
    size_t length = 0;
    for (size_t i = 0; i < run->group->length; i++) {
        const char *file = run->options.dump(run->options.context, run->group->modules[i], &point);
        char *longer = file && *file ? realloc(files, length + strlen(file) + sizeof ", ") : NULL;
        if (longer) {
            files = longer;
            length += (size_t)sprintf(files + length, "%s%s", length ? ", " : "", file);
        }
    }
    return files;
}

/* Runs the member and the cleanup hook, and leaves in `event` what that did and took. */
static int perform(struct run *run, const struct member *member, struct xlact_pass_event *event)
{
    struct call call = {.kind = CALL_PIPELINE};
    int r = call_enter(&call, member->name, &run->error);
    if (r < 0)
        return r;

    int64_t start_ns = monotonic_ns();
    if (member->nested)
        r = run_pipeline(run, member->nested, &event->changed);
    else if ((r = apply(run, &member->pass, &event->changed)) < 0)
        xlact_fail(&run->error, r, "pass \"%s\" of pipeline \"%s\" failed: %s", member->name,
                   event->pipeline, run->error.text);
    for (size_t i = 0; r == 0 && run->options.cleanup && i < run->group->length; i++)
        run->options.cleanup(run->options.context, run->group->modules[i]);

    event->duration_us = (monotonic_ns() - start_ns) / NS_PER_US;
    event->nested_us = call.recorded_us;
    call.recorded_us = event->duration_us;
    call_leave(&call);
    return r;
}

static void count(struct member *member, const struct xlact_pass_event *event)
{
    member->runs++;
    member->changes += event->changed;
    member->failures += event->error != NULL;
    member->total_us += event->duration_us;
    member->own_us += event->duration_us - event->nested_us;
}

static int run_member(struct run *run, const struct xlact_pipeline *pipeline, struct member *member,
                      size_t next, bool *changed)
{
    XLACT_SCOPED_ANNOTATION(member->name);
    struct xlact_pass_event event = {.name = member->name, .pipeline = pipeline->name};
    int r = perform(run, member, &event);
    *changed |= event.changed;

    AUTO(free) char *files = r == 0 ? dump(run, pipeline, member->name, next, event.changed) : NULL;
    if (r == 0 && event.changed)
        r = check(run, pipeline, member->name);

    event.module = subject_name(run);
    event.dump = files;
    event.error = r < 0 ? run->error.text : NULL;
    xlact_broadcast_pass(&event);
    if (run->options.keep_statistics)
        count(member, &event);
    return r;
}

static int run_pipeline(struct run *run, const struct xlact_pipeline *pipeline, bool *changed)
{
    int r = check(run, pipeline, XLACT_PIPELINE_START);
    size_t next = selection_next(&run->selection, pipeline, 0);
    AUTO(free) char *files = r == 0 ? dump(run, pipeline, XLACT_PIPELINE_START, next, false) : NULL;

    /* The failure of a nested pipeline goes on its own event. */
    const char *error = r < 0 && !pipeline->owner ? run->error.text : NULL;
    if (files || error)
        xlact_broadcast_pass(&(struct xlact_pass_event){.name = XLACT_PIPELINE_START,
                                                        .pipeline = pipeline->name,
                                                        .module = subject_name(run),
                                                        .dump = files,
                                                        .error = error});

    while (r == 0 && next < pipeline->passes.length) {
        struct member *member = pipeline->passes.items[next];
        next = selection_next(&run->selection, pipeline, next + 1);
        r = run_member(run, pipeline, member, next, changed);
    }
    return r;
}

static int run_outermost(struct run *run, struct xlact_pipeline *pipeline, bool *changed)
{
    if (!pipeline)
        return refuse_null(&run->error, "the pipeline");
    if (!run->group || (run->group->length > 0 && !run->group->modules))
        return refuse_null(&run->error, "the group");
    pipeline->has_run = true;

    struct call call = {.kind = CALL_PIPELINE};
    int r = selection_read(&run->selection, &run->options, &run->error)
                ?: call_enter(&call, pipeline->name, &run->error);
    if (r < 0)
        return r;
    XLACT_SCOPED_ANNOTATION(pipeline->name);
    r = run_pipeline(run, pipeline, changed);
    call_leave(&call);
    return r;
}

static int start(struct xlact_pipeline *pipeline, struct xlact_module_group *group, bool is_lone,
                 const struct xlact_pipeline_options *options, size_t size, bool *changed,
                 struct xlact_error *error)
{
    struct run run = {.group = group, .is_lone = is_lone};
    struct xlact_pipeline_options full;
    options = widen(options, size, &full, sizeof full);
    if (options)
        run.options = *options;

    bool changed_any = false;
    int r = run_outermost(&run, pipeline, &changed_any);
    selection_clear(&run.selection);
    if (changed)
        *changed = changed_any;
    if (r < 0 && error)
        *error = run.error;
    return r;
}

int xlact_pipeline_run_sized(struct xlact_pipeline *pipeline, void *module,
                             const struct xlact_pipeline_options *options, size_t size,
                             bool *changed, struct xlact_error *error)
{
    struct xlact_module_group group = {.modules = &module, .length = 1};
    return start(pipeline, &group, true, options, size, changed, error);
}

int xlact_pipeline_run_group_sized(struct xlact_pipeline *pipeline,
                                   struct xlact_module_group *group,
                                   const struct xlact_pipeline_options *options, size_t size,
                                   bool *changed, struct xlact_error *error)
{
    return start(pipeline, group, false, options, size, changed, error);
}
