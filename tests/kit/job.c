/* Does what its arguments name, in order, for a test to see what the daemon has of it. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include <xlact/jit_level.h>
#include <xlact/pipeline.h>
#include <xlact/registry.h>

#include "base/cleanup.h"
#include "tests/programs/check.h"

/* Passes */

static char *modules[] = {"m", "n"};

static int work(void *context, void *module, bool *changed, struct xlact_error *error)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    *changed = context != NULL;
    return 0;
}

static int run_other(void *pipeline, void *module, bool *changed, struct xlact_error *error)
{
    return xlact_pipeline_run(pipeline, module, NULL, NULL, error);
}

/* Fails once it has been called so many times. */
static int give_up(void *calls_left, void *module, bool *changed, struct xlact_error *error)
{
    return (*(int *)calls_left)-- > 0 ? 0 : xlact_fail(error, -EDOM, "no luck");
}

static const char *own_name(void *context, const void *module)
{
    return module;
}

static const char *name_a_file(void *context, const void *module,
                               const struct xlact_dump_point *point)
{
    static char file[64];
    snprintf(file, sizeof file, "%s.%s", (const char *)module, point->after);
    return strcmp(point->pipeline, "inner") == 0 ? file : NULL;
}

static struct xlact_pipeline *pipeline_of(const char *name, struct xlact_pass pass)
{
    struct xlact_pipeline *pipeline;
    CHECK(xlact_pipeline_new(name, &pipeline, NULL) == 0);
    CHECK(xlact_pipeline_add_pass(pipeline, &pass, NULL) == 0);
    return pipeline;
}

/* Runs outer(first, inner(change, `last`)) on one module or on both. */
static int run_nested(struct xlact_pass last, const struct xlact_pass *checker, bool on_group,
                      bool dumps)
{
    struct xlact_pipeline *outer = pipeline_of("outer", (struct xlact_pass){"first", work});
    struct xlact_pipeline *inner =
        pipeline_of("inner", (struct xlact_pass){"change", work, .context = modules});
    CHECK(xlact_pipeline_add_pass(inner, &last, NULL) == 0);
    CHECK(!checker || xlact_pipeline_add_checker(inner, checker, NULL) == 0);
    CHECK(xlact_pipeline_add_pipeline(outer, inner, NULL) == 0);

    const struct xlact_pipeline_options options = {.module_name = own_name,
                                                   .dump = dumps ? name_a_file : NULL};
    struct xlact_module_group group = {"both", (void **)modules, 2};
    int r = on_group ? xlact_pipeline_run_group(outer, &group, &options, NULL, NULL)
                     : xlact_pipeline_run(outer, "m", &options, NULL, NULL);
    xlact_pipeline_free(outer);
    return r;
}

static const struct xlact_pass plain = {"last", work};

static void nested(void)
{
    struct xlact_pipeline *other = pipeline_of("other", (struct xlact_pass){"aside", work});
    struct xlact_pass last = {"last", run_other, .context = other};
    CHECK(run_nested(last, NULL, false, false) == 0);
    xlact_pipeline_free(other);
}

static void dumps(void)
{
    CHECK(run_nested(plain, NULL, false, true) == 0);
}

static void group(void)
{
    CHECK(run_nested(plain, NULL, true, true) == 0);
}

static void failed_pass(void)
{
    struct xlact_pass last = {"last", give_up, .context = &(int){0}};
    CHECK(run_nested(last, NULL, false, false) == -EDOM);
}

static void failed_check(void)
{
    struct xlact_pass checker = {"verify", give_up, .context = &(int){1}};
    CHECK(run_nested(plain, &checker, false, false) == -EDOM);
}

/* The registry */

static bool drop_doubles(void *context, struct xlact_kernel *kernel)
{
    xlact_kernel_remove_types(kernel, "T", "f64");
    return true;
}

static void register_all(bool backwards)
{
    static const struct xlact_backend backends[] = {{"A", "f32, f64"},
                                                    {"B", "f64, f32, i32", drop_doubles}};
    static const struct xlact_device devices[] = {
        {"CPU", "A", XLACT_IF_ENABLED_GLOBALLY, .cluster_slow_ops = true},
        {"GPU", "B", XLACT_ALWAYS, true, true, true, true, true, true, true, true, true}};
    static const struct xlact_op ops[] = {
        {"Reshape", {{"T"}}, .constant_inputs = "shape"},
        {"Shape", .backends = "B", .is_metadata_op = true, .compilation_only = true},
        {"Shape", .backends = "B", .label = "fast"}};
    for (size_t k = 0; k < 2; k++) {
        CHECK(xlact_register_backend(&backends[k ^ backwards], NULL) == 0);
        CHECK(xlact_register_device(&devices[k ^ backwards], NULL) == 0);
    }
    for (size_t k = 0; k < 3; k++)
        CHECK(xlact_register_op(&ops[backwards ? 2 - k : k], NULL) == 0);
}

static void forwards(void)
{
    register_all(false);
}

static void backwards(void)
{
    register_all(true);
}

static void look(void)
{
    const struct xlact_kernel *kernel;
    xlact_find_kernel("A", "Reshape", NULL, &kernel, NULL);
}

static int register_another(void)
{
    static _Atomic int count;
    char name[16];
    snprintf(name, sizeof name, "Op%d", count++);
    return xlact_register_op(&(struct xlact_op){.name = name}, NULL);
}

static void another(void)
{
    CHECK(register_another() == 0);
}

static void alternate(void)
{
    for (int i = 0; i < 10000; i++) {
        another();
        look();
    }
}

static void fill(void)
{
    for (int i = 0; i < XLACT_MAX_OP_REGISTRATIONS; i++)
        another();
    CHECK(register_another() == -ENOSPC);
}

static void record(void)
{
    CHECK(xlact_record_registry(NULL) == 0);
}

static void overflow(void)
{
    char name[1000];
    for (int i = 0; i < 10000; i++) {
        snprintf(name, sizeof name, "%0999d", i);
        CHECK(xlact_register_op(&(struct xlact_op){.name = name}, NULL) == 0);
    }
    struct xlact_error error;
    CHECK(xlact_record_registry(&error) == -E2BIG && strstr(error.text, "10000 ops"));
    CHECK(xlact_find_op(name));
}

static void load_and_unload(void)
{
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    CHECK(plugin && dlclose(plugin) == 0);
}

/* The JIT level */

static struct xlact_jit_levels turn_on(enum xlact_jit_level configured)
{
    return (struct xlact_jit_levels){XLACT_JIT_ON_2, XLACT_JIT_ON_1};
}

static void getter(void)
{
    CHECK(xlact_register_jit_level_getter(turn_on, NULL) == 0);
}

static void ask(void)
{
    struct xlact_jit_levels levels;
    CHECK(xlact_get_jit_levels(XLACT_JIT_DEFAULT, &levels, NULL) == 0);
    CHECK(xlact_get_jit_levels(XLACT_JIT_OFF, &levels, NULL) == 0);
}

/* The process */

static void *consult_often(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        look();
        ask();
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[4];
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        CHECK(pthread_create(&all[i], NULL, consult_often, NULL) == 0);
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        pthread_join(all[i], NULL);
}

/* The child takes the remaining steps. */
static void go_on_in_child(void)
{
    pid_t child = fork();
    if (child == 0)
        return;
    check_child(child);
    exit(EXIT_SUCCESS);
}

static pthread_barrier_t in_filter;

static bool wait_for_fork(void *context, struct xlact_kernel *kernel)
{
    static _Atomic bool has_waited;
    if (!has_waited) {
        has_waited = true;
        pthread_barrier_wait(&in_filter);
        pthread_barrier_wait(&in_filter);
    }
    return true;
}

/* Forks while another thread is in the middle of recording the registry. */
static void fork_in_snapshot(void)
{
    pthread_barrier_init(&in_filter, NULL, 2);
    CHECK(xlact_register_backend(&(struct xlact_backend){"SLOW", NULL, wait_for_fork}, NULL) == 0);
    another();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, consult_often, NULL) == 0);
    pthread_barrier_wait(&in_filter);
    pid_t child = fork();
    if (child == 0) {
        another();
        look();
        _exit(xlact_flush(60000) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    check_child(child);
    pthread_barrier_wait(&in_filter);
    pthread_join(thread, NULL);
}

/* Leaves without the exit handlers, to show what was recorded before them. */
static void vanish(void)
{
    CHECK(xlact_flush(60000) == 0);
    _exit(EXIT_SUCCESS);
}

#define STEP(function)      \
    {                       \
#function, function \
    }

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    STEP(nested),
    STEP(dumps),
    STEP(group),
    STEP(failed_pass),
    STEP(failed_check),
    STEP(forwards),
    STEP(backwards),
    STEP(look),
    STEP(another),
    STEP(alternate),
    STEP(fill),
    STEP(record),
    STEP(overflow),
    STEP(load_and_unload),
    STEP(getter),
    STEP(ask),
    STEP(threads),
    STEP(go_on_in_child),
    STEP(fork_in_snapshot),
    STEP(vanish),
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        size_t k = 0;
        while (strcmp(steps[k].name, argv[i]) != 0)
            CHECK(++k < ARRAY_LENGTH(steps));
        steps[k].take();
    }
    return EXIT_SUCCESS;
}
