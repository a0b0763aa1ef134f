/*
 * Fails each allocation of the kit in turn. Every call must then either succeed, or return -ENOMEM
 * and succeed when it is made again. Prints how many allocations it failed.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include <xlact/pipeline.h>
#include <xlact/registry.h>

#include "tests/programs/check.h"

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *ptr, size_t size) __asm__("__libc_realloc");

/* The sender's thread never fails, since its own count stays 0. */
static _Thread_local int until_failure;

static bool fails(void)
{
    if (until_failure == 0 || --until_failure > 0)
        return false;
    errno = ENOMEM;
    return true;
}

XLACT_API void *malloc(size_t size)
{
    return fails() ? NULL : real_malloc(size);
}

XLACT_API void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : real_calloc(nmemb, size);
}

XLACT_API void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : real_realloc(ptr, size);
}

#define RETRIED(call)                                  \
    do {                                               \
        int code = (call);                             \
        CHECK((code == -ENOMEM ? (call) : code) == 0); \
    } while (0)

static bool add_i8(void *context, struct xlact_kernel *kernel)
{
    xlact_kernel_add_types(kernel, "T", "i8");
    return true;
}

static void use_registry(void)
{
    const struct xlact_backend backend = {"JIT", "f32, f64", add_i8};
    const struct xlact_device device = {"CPU", "JIT", .cluster_slow_ops = true};
    const struct xlact_op op = {"Add", {{"T", "f32"}}, "JIT", "x", .label = "fast"};
    RETRIED(xlact_register_backend(&backend, NULL));
    RETRIED(xlact_register_device(&device, NULL));
    RETRIED(xlact_register_op(&op, NULL));
    RETRIED(xlact_record_registry(NULL));

    const struct xlact_kernel **kernels;
    RETRIED(xlact_list_kernels("CPU", true, &kernels, NULL));
    CHECK(kernels[0] && !kernels[1] && strcmp(kernels[0]->label, "fast") == 0);
    CHECK(kernels[0]->constraints[0].types.length == 2);
    const char **names;
    RETRIED(xlact_list_ops(&names, NULL));
    CHECK(strcmp(names[0], "Add") == 0 && !names[1]);
}

static int increment(void *context, void *module, bool *changed, struct xlact_error *error)
{
    ++*(int *)module;
    return 0;
}

static const char *dump(void *context, const void *module, const struct xlact_dump_point *point)
{
    return "file";
}

static void use_pipeline(void)
{
    struct xlact_pipeline *outer, *inner;
    RETRIED(xlact_pipeline_new("outer", &outer, NULL));
    RETRIED(xlact_pipeline_new("inner", &inner, NULL));
    RETRIED(xlact_pipeline_add_pass(inner, &(struct xlact_pass){"a", increment}, NULL));
    RETRIED(xlact_pipeline_add_pass(inner, &(struct xlact_pass){"b", increment}, NULL));
    RETRIED(xlact_pipeline_add_pipeline(outer, inner, NULL));
    int count = 0;
    const struct xlact_pipeline_options options = {.dump = dump, .disable_passes = "b"};
    RETRIED(xlact_pipeline_run(outer, &count, &options, NULL, NULL));
    CHECK(count == 1);
    xlact_pipeline_free(outer);
}

int main(void)
{
    bool *has_failed = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int count = 0;
    do {
        pid_t child = fork();
        if (child == 0) {
            until_failure = count + 1;
            use_registry();
            use_pipeline();
            *has_failed = until_failure == 0;
            _exit(EXIT_SUCCESS);
        }
        check_child(child);
        count += *has_failed;
    } while (*has_failed);
    printf("%d\n", count);
    return EXIT_SUCCESS;
}
