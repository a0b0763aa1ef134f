/*
 * xlact: a flight recorder for ML compilers.
 *
 * There is nothing to initialize. Any thread may call any function, though not from a signal
 * handler. The library copies what it needs before it returns, and any string may be NULL.
 * Functions return 0 or -errno; they never abort or print, and never wait without a bound.
 *
 * Structs grow only at their ends. The inline functions pass the size that the caller was built
 * with, so zero the fields that you do not set, as an initializer does.
 */
#ifndef XLACT_H
#define XLACT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define XLACT_API __attribute__((visibility("default")))

/* What a compilation was for. These structs never grow. */

enum xlact_cause {
    XLACT_CAUSE_FIRST = 1,
    XLACT_CAUSE_SHAPE = 2,
    XLACT_CAUSE_DTYPE = 3,
    XLACT_CAUSE_VALUE = 4,
    XLACT_CAUSE_STRUCTURE = 5,
    XLACT_CAUSE_PLACEMENT = 6,
    XLACT_CAUSE_CONFIG = 7,
    XLACT_CAUSE_NEW_FUNCTION = 8,
    XLACT_CAUSE_GUARD = 9,
    XLACT_CAUSE_UNKNOWN = 10
};

/*
 * Give only what the compiler specializes on: whatever differs is taken for a cause. A path in
 * angle brackets is an input that the compiler derived, and the cause only if nothing else differs.
 */
struct xlact_argument {
    const char *path;     /* as the user would write it: "batch['tokens']" */
    const char *dtype;    /* NULL for what is no array */
    const int64_t *shape; /* a negative size is one that is left open */
    size_t rank;
    const char *value; /* of a static argument, and never a tensor's contents */
    const char *placement;
};

struct xlact_pair {
    const char *name, *value;
};

/* A check by which the compiler turned down code that it had. */
struct xlact_guard {
    const char *path; /* of the argument, setting or other thing that it tests; NULL for several */
    int32_t cause;    /* an enum xlact_cause: what kind of test it is */
    const char *text;
    uint64_t number; /* of the signature that the code was compiled for */
};

struct xlact_signature {
    /* With the compilation's name, this says which function it is. Best "file:line". */
    const char *definition;

    /* Tells apart objects made from one definition that share no compiled code. Never reuse one. */
    uint64_t object;

    const struct xlact_argument *arguments;
    size_t arguments_length;
    const struct xlact_pair *structures; /* how each argument that is a container nests */
    size_t structures_length;
    const struct xlact_pair *settings; /* the configuration in force */
    size_t settings_length;

    /* For a compiler that has guards: a difference then counts only where a failed one points. */
    uint64_t number; /* its own, by which later guards refer to this compilation */
    const struct xlact_guard *failed_guards;
    size_t failed_guards_length;
};

/* How a compilation went. These structs never grow. */

struct xlact_phase {
    const char *name;
    int64_t duration_us;
};

struct xlact_outcome {
    const char *error; /* why it failed */
    const struct xlact_phase *phases;
    size_t phases_length;

    /* Each part of its key in the persistent cache, with a digest that is the same in every run. */
    const struct xlact_pair *cache_key;
    size_t cache_key_length;
    const char *not_cached; /* why it was not written there */
};

/* Events */

/*
 * Given a signature, the library compares it with the function's earlier ones, sets the cause and
 * the detail, and broadcasts a RECOMPILE_STORM if the function keeps compiling. It also counts,
 * and sums the time, if `compile_count` is 0. Listeners see all that it has set.
 */
struct xlact_compilation {
    const char *name;      /* what the user calls the function */
    int32_t compile_count; /* of this function, this one included */
    int64_t compile_time_us;
    int64_t cumulative_compile_time_us; /* of this function, this one included */
    bool used_persistent_cache;
    bool eager;               /* a single op that eager code ran, and no function of the user's */
    int32_t cause;            /* an enum xlact_cause; one that is given is kept */
    const char *cluster_name; /* what the compiler calls it, where that differs */
    const char *site;         /* "file:line" of the call */
    const char *detail;       /* of the cause */
    const struct xlact_signature *signature;
    const struct xlact_outcome *outcome;
};

/* It lasts until this process broadcasts a compilation of that name, failed or not. */
struct xlact_compilation_start {
    const char *name;
    const char *site;
};

enum xlact_warning {
    XLACT_NONE = 0,
    XLACT_INACCURATE_OPERATION = 1,
    XLACT_SLOW_OPERATION = 2,
    XLACT_UNIMPLEMENTED_OPERATION = 3,
    XLACT_SLOW_IMAGE_RESIZE_DIMENSIONS = 4,
    XLACT_MEGAMORPHIC_FUNCTION = 5,
    XLACT_UNREADABLE_MESSAGE = 1000,
    XLACT_RECOMPILE_STORM = 1001,
    XLACT_GRAPH_BREAK = 1002,
    XLACT_RECOMPILE_LIMIT = 1003
};

struct xlact_remark {
    int32_t warning; /* an enum xlact_warning; other numbers are kept as they are */
    const char *debug_information;
    const char *name;
    const char *site;
};

enum xlact_jit_level {
    XLACT_JIT_OFF = -1,
    XLACT_JIT_DEFAULT = 0,
    XLACT_JIT_ON_1 = 1,
    XLACT_JIT_ON_2 = 2
};

/* The elements of arrays never grow. */
struct xlact_op_count {
    const char *op;
    int32_t count;
};

struct xlact_cluster {
    const char *name;
    int32_t size;
    const struct xlact_op_count *op_histogram;
    size_t op_histogram_length;
};

/* Why so many nodes of one op were left out of every cluster. */
struct xlact_exclusion {
    const char *op;
    const char *reason;
    int32_t count;
};

struct xlact_clustering {
    int32_t global_jit_level; /* an enum xlact_jit_level */
    bool cpu_global_jit_enabled;
    int32_t clustered_node_count;
    int32_t unclustered_node_count;
    const struct xlact_cluster *clusters;
    size_t clusters_length;
    const struct xlact_op_count *unclustered_op_histogram;
    size_t unclustered_op_histogram_length;
    const char *name;
    const char *site;
    const struct xlact_exclusion *exclusions;
    size_t exclusions_length;
};

XLACT_API int xlact_broadcast_compilation_sized(const struct xlact_compilation *event, size_t size);
XLACT_API int xlact_broadcast_compilation_start_sized(const struct xlact_compilation_start *event,
                                                      size_t size);
XLACT_API int xlact_broadcast_remark_sized(const struct xlact_remark *event, size_t size);
XLACT_API int xlact_broadcast_clustering_sized(const struct xlact_clustering *event, size_t size);

/*
 * Each records the event for the daemon, then calls the listeners. Returns the first listener's
 * error, -EINVAL for a NULL event or array, or -E2BIG for a summary past the limit. A daemon that
 * is away is no error: what cannot be kept for it is counted, and stored as a loss.
 */
static inline int xlact_broadcast_compilation(const struct xlact_compilation *event)
{
    return xlact_broadcast_compilation_sized(event, sizeof *event);
}

static inline int xlact_broadcast_remark(const struct xlact_remark *event)
{
    return xlact_broadcast_remark_sized(event, sizeof *event);
}

static inline int xlact_broadcast_clustering(const struct xlact_clustering *event)
{
    return xlact_broadcast_clustering_sized(event, sizeof *event);
}

/* For the daemon alone: a compilation can then be seen while it lasts, or if it never ends. */
static inline int xlact_broadcast_compilation_start(const struct xlact_compilation_start *event)
{
    return xlact_broadcast_compilation_start_sized(event, sizeof *event);
}

XLACT_API int xlact_note_trace_sized(const struct xlact_compilation *trace, size_t size);

/*
 * For a function that is traced again and again, but not compiled. The trace is followed by its
 * signature as a compilation is, and can raise a RECOMPILE_STORM, but is no event itself.
 */
static inline int xlact_note_trace(const struct xlact_compilation *trace)
{
    return xlact_note_trace_sized(trace, sizeof *trace);
}

/*
 * Returns 0 once all that was broadcast is committed, or counted as lost; else, within
 * `timeout_ms`, -ETIMEDOUT or -ENOTCONN. Then flushes the listeners, whose time is their own, and
 * returns the first one's error. A normal exit flushes by itself.
 */
XLACT_API int xlact_flush(int timeout_ms);

/* The process */

struct xlact_process {
    const char *program; /* the executable's name unless set */
    const char *framework;
    const char *framework_version;
    const char *rank; /* in digits; that of the launcher's variables unless set */
};

XLACT_API int xlact_describe_process_sized(const struct xlact_process *process, size_t size);

/* Labels all of this process's events, earlier ones too. NULL leaves a field as it is. */
static inline int xlact_describe_process(const struct xlact_process *process)
{
    return xlact_describe_process_sized(process, sizeof *process);
}

/* The id of the run that this process belongs to. A child joins it through XLACT_RUN. */
XLACT_API const char *xlact_run_id(void);

/* Listeners */

/*
 * Every callback is optional. They run on the broadcasting thread, with no lock held, so several
 * may run at once. A result other than 0 stops the broadcast and goes back to its caller. They may
 * broadcast; past 8 levels of that, the event is recorded and -ELOOP returned without listeners.
 * They must return, and not throw.
 */
struct xlact_listener {
    void *context;
    int (*on_compilation)(void *context, const struct xlact_compilation *event);
    int (*on_remark)(void *context, const struct xlact_remark *event);
    int (*on_clustering)(void *context, const struct xlact_clustering *event);
    int (*on_flush)(void *context);
};

XLACT_API int xlact_register_listener_sized(const struct xlact_listener *listener, size_t size);

/* Adds a copy after all earlier listeners, for the life of the process. */
static inline int xlact_register_listener(const struct xlact_listener *listener)
{
    return xlact_register_listener_sized(listener, sizeof *listener);
}

/* Annotations: a stack of names for each thread, joined by "::" and carried by every event. */

/* Each opens a scope and returns the mark that closes it. */
XLACT_API size_t xlact_annotation_push(const char *name);
XLACT_API size_t xlact_annotation_pushf(const char *format, ...)
    __attribute__((format(printf, 1, 2)));

/* Closes every scope opened since the mark was returned. */
XLACT_API void xlact_annotation_pop(size_t mark);

/* The calling thread's annotation, never NULL. It holds until that thread's next push or pop. */
XLACT_API const char *xlact_annotation_get(void);

/*
 * To hand a scope to a worker, give it a copy of xlact_annotation_get() to adopt. Until the mark is
 * popped, that stands in for the worker's own stack.
 */
XLACT_API size_t xlact_annotation_adopt(const char *annotation);

/*
 * The switch for all threads, on at first. While it is off, events carry no annotation and scopes
 * get no name. Scopes that were opened while it was on come back with it.
 */
XLACT_API void xlact_annotation_enable(bool enabled);

XLACT_API extern bool xlact_annotation_switch_;

static inline bool xlact_annotation_enabled(void)
{
    return __atomic_load_n(&xlact_annotation_switch_, __ATOMIC_RELAXED);
}

/* A scope that lasts to the end of the block. The arguments are not evaluated while off. */
#define XLACT_SCOPED_ANNOTATION(name) XLACT_SCOPE_(__COUNTER__, xlact_annotation_push(name))
#define XLACT_SCOPED_ANNOTATIONF(...) XLACT_SCOPE_(__COUNTER__, xlact_annotation_pushf(__VA_ARGS__))
#define XLACT_SCOPED_ADOPTION(annotation) \
    XLACT_SCOPE_(__COUNTER__, xlact_annotation_adopt(annotation))

static inline void xlact_scope_end_(const size_t *mark)
{
    if (*mark != SIZE_MAX)
        xlact_annotation_pop(*mark);
}

#define XLACT_SCOPE_(counter, push) XLACT_SCOPE_NUMBERED_(counter, push)
#define XLACT_SCOPE_NUMBERED_(number, push)                                               \
    __attribute__((cleanup(xlact_scope_end_), unused)) const size_t xlact_mark_##number = \
        xlact_annotation_enabled() ? (push) : SIZE_MAX

#ifdef __cplusplus
}
#endif

#endif
