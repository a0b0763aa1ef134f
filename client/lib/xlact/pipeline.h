/*
 * A pipeline of passes over the caller's own module type. Each pass runs in an annotation scope of
 * its name, and is recorded as a `pass` event when it ends.
 *
 * One thread builds a pipeline. From its first run on it is fixed, and any number of threads may
 * run it at once. Names are copied; contexts stay the caller's. Callbacks run with no lock held,
 * and may call anything but xlact_pipeline_free() on a pipeline that is running. They must return,
 * and not throw. Structs grow as those of <xlact.h> do.
 */
#ifndef XLACT_PIPELINE_H
#define XLACT_PIPELINE_H

#include <xlact/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Pipelines inside one another, the outermost included. */
#define XLACT_MAX_PIPELINE_DEPTH 32

struct xlact_pipeline;

/* Modules that are compiled together. This one never grows. */
struct xlact_module_group {
    const char *name;
    void **modules;
    size_t length;
};

/*
 * A pass or a checker. Either function returns 0 or -errno, and sets `*changed`, which starts
 * false, if it changed anything. `error` is never NULL: `return xlact_fail(error, ...)` says why.
 *
 * On a group, `run_group` is called if there is one, and may replace, add and remove modules;
 * else `run` is called for each module. A pass without `run` fails on a lone module, -ENOTSUP.
 */
struct xlact_pass {
    const char *name; /* with no comma, and no space at either end */
    int (*run)(void *context, void *module, bool *changed, struct xlact_error *error);
    int (*run_group)(void *context, struct xlact_module_group *group, bool *changed,
                     struct xlact_error *error);
    void *context;
};

/* Building */

XLACT_API int xlact_pipeline_new(const char *name, struct xlact_pipeline **pipeline,
                                 struct xlact_error *error);

/* Frees those nested in it too. Does nothing for NULL, or for a pipeline that another one owns. */
XLACT_API void xlact_pipeline_free(struct xlact_pipeline *pipeline);

XLACT_API int xlact_pipeline_add_pass_sized(struct xlact_pipeline *pipeline,
                                            const struct xlact_pass *pass, size_t size,
                                            struct xlact_error *error);
XLACT_API int xlact_pipeline_add_checker_sized(struct xlact_pipeline *pipeline,
                                               const struct xlact_pass *checker, size_t size,
                                               struct xlact_error *error);

/* Whatever adds to a pipeline returns -EBUSY once it, or one that it is nested in, has run. */
static inline int xlact_pipeline_add_pass(struct xlact_pipeline *pipeline,
                                          const struct xlact_pass *pass, struct xlact_error *error)
{
    return xlact_pipeline_add_pass_sized(pipeline, pass, sizeof *pass, error);
}

/*
 * Adds `inner` as a pass, and on success owns it. Returns -EEXIST if it has an owner already, and
 * -ELOOP if it would hold itself, or nest too deep.
 */
XLACT_API int xlact_pipeline_add_pipeline(struct xlact_pipeline *pipeline,
                                          struct xlact_pipeline *inner, struct xlact_error *error);

/*
 * Checkers run before the first pass, and after each that changed something; a nested pipeline
 * counts as one pass. One that reports a change fails the run, -EPERM. No option names them.
 */
static inline int xlact_pipeline_add_checker(struct xlact_pipeline *pipeline,
                                             const struct xlact_pass *checker,
                                             struct xlact_error *error)
{
    return xlact_pipeline_add_checker_sized(pipeline, checker, sizeof *checker, error);
}

/* The same, but it does nothing where the caller is built with NDEBUG. */
static inline int xlact_pipeline_add_debug_checker(struct xlact_pipeline *pipeline,
                                                   const struct xlact_pass *checker,
                                                   struct xlact_error *error)
{
#ifdef NDEBUG
    (void)pipeline, (void)checker, (void)error;
    return 0;
#else
    return xlact_pipeline_add_checker(pipeline, checker, error);
#endif
}

/* Running */

#define XLACT_PIPELINE_START "pipeline-start"
#define XLACT_PIPELINE_END "pipeline-end"

/* A place between two passes, of those that are enabled. */
struct xlact_dump_point {
    const char *pipeline;
    const char *after;  /* the pass that has just run, or XLACT_PIPELINE_START */
    const char *before; /* the next to run, or XLACT_PIPELINE_END */
    bool changed;       /* by the one that has just run */
};

/* All are optional, and hold for nested pipelines too. A run copies them as it starts. */
struct xlact_pipeline_options {
    /* The hooks of the module type. Each is given `context`, and is called for each module. */
    void *context;
    const char *(*module_name)(void *context, const void *module);
    void (*cleanup)(void *context, void *module); /* after each pass that succeeds */
    /* Returns the name of the file that it wrote, which is copied at once, or NULL for none. */
    const char *(*dump)(void *context, const void *module, const struct xlact_dump_point *point);

    /*
     * Lists of names, parted by commas. A pipeline's name stands for all that is in it. It is an
     * error, -EINVAL, to have names in both lists, unless all passes are disabled. The variable
     * beside each field adds to it.
     */
    const char *disable_passes;     /* XLACT_DISABLE_PASSES */
    const char *enable_passes_only; /* XLACT_ENABLE_PASSES_ONLY */
    bool disable_all_passes;        /* XLACT_DISABLE_ALL_PASSES */
    bool ignore_environment;

    bool keep_statistics; /* for xlact_pipeline_statistics() */
};

XLACT_API int xlact_pipeline_run_sized(struct xlact_pipeline *pipeline, void *module,
                                       const struct xlact_pipeline_options *options, size_t size,
                                       bool *changed, struct xlact_error *error);
XLACT_API int xlact_pipeline_run_group_sized(struct xlact_pipeline *pipeline,
                                             struct xlact_module_group *group,
                                             const struct xlact_pipeline_options *options,
                                             size_t size, bool *changed, struct xlact_error *error);

/*
 * Runs the enabled passes in order. The first error of a pass or checker stops the run and is
 * returned; `*changed` then tells of the changes so far. `options` and `changed` may be NULL.
 * A callback may start a run of its own; past 128 runs and passes open on a thread, that is -ELOOP.
 */
static inline int xlact_pipeline_run(struct xlact_pipeline *pipeline, void *module,
                                     const struct xlact_pipeline_options *options, bool *changed,
                                     struct xlact_error *error)
{
    return xlact_pipeline_run_sized(pipeline, module, options, sizeof *options, changed, error);
}

/* Each pass covers the whole group before the next one starts, and is one event. */
static inline int xlact_pipeline_run_group(struct xlact_pipeline *pipeline,
                                           struct xlact_module_group *group,
                                           const struct xlact_pipeline_options *options,
                                           bool *changed, struct xlact_error *error)
{
    return xlact_pipeline_run_group_sized(pipeline, group, options, sizeof *options, changed,
                                          error);
}

/* Statistics */

/* Of one pass, over the runs that kept them. */
struct xlact_pass_statistics {
    const char *name;
    const char *pipeline;
    size_t depth; /* 0 for a member of the pipeline that was asked */
    bool is_pipeline;
    int64_t runs, changes, failures;
    int64_t total_us;
    int64_t own_us; /* without the passes that ran inside it */
};

/*
 * Visits every pass in order, a nested pipeline before its members. A result other than 0 stops
 * the visit and is returned.
 */
XLACT_API int xlact_pipeline_statistics(const struct xlact_pipeline *pipeline,
                                        int (*visit)(void *context,
                                                     const struct xlact_pass_statistics *pass),
                                        void *context);

#ifdef __cplusplus
}
#endif

#endif
