/*
 * exprc: a small expression compiler, built from libxlact's pipeline, registry and JIT level.
 *
 *     cc *.c $(pkg-config --cflags --libs xlact) -lm -o exprc
 *     xlact run -- ./exprc '(x*1 + 2*3)^2 / gamma(x)' x=4
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "parse.h"
#include "passes.h"
#include "program.h"

static const char usage[] =
    "usage: exprc [OPTION]... EXPRESSION... [NAME=NUMBER]...\n"
    "An expression has + - * / ^, and sqrt, exp, log, sin, cos, tan, erf and gamma.\n"
    "  --jit=off|default|1|2  the JIT level\n"
    "  --device=CPU|JIT_CPU   JIT_CPU clusters at any level, and slow ops too\n"
    "  --type=f64|f32         the type of every value\n"
    "  --dump=DIRECTORY       write the graph there as passes change it\n"
    "  --statistics           print what each pass did\n";

struct settings {
    enum xlact_jit_level jit_level;
    const char *device, *type, *dump_directory;
    bool prints_statistics;
    char **expressions, **bindings; /* each ends in NULL */
};

static const char *value_of(const char *argument, const char *option)
{
    return strncmp(argument, option, strlen(option)) == 0 ? argument + strlen(option) : NULL;
}

static bool read_option(struct settings *settings, const char *argument)
{
    static const char *const levels[] = {"--jit=off", "--jit=default", "--jit=1", "--jit=2"};
    for (int level = XLACT_JIT_OFF; level <= XLACT_JIT_ON_2; level++) {
        if (strcmp(argument, levels[level - XLACT_JIT_OFF]) == 0) {
            settings->jit_level = level;
            return true;
        }
    }
    const char *value;
    if ((value = value_of(argument, "--device=")))
        settings->device = value;
    else if ((value = value_of(argument, "--dump=")))
        settings->dump_directory = value;
    else if (strcmp(argument, "--type=f32") == 0 || strcmp(argument, "--type=f64") == 0)
        settings->type = value_of(argument, "--type=");
    else if (strcmp(argument, "--statistics") == 0)
        settings->prints_statistics = true;
    else
        return false;
    return true;
}

static bool read_arguments(struct settings *settings, char **arguments)
{
    char **expression = settings->expressions, **binding = settings->bindings;
    for (; *arguments; arguments++) {
        if (value_of(*arguments, "--")) {
            if (!read_option(settings, *arguments))
                return false;
        } else if (strchr(*arguments, '=')) {
            *binding++ = *arguments;
        } else {
            *expression++ = *arguments;
        }
    }
    *expression = *binding = NULL;
    return expression > settings->expressions;
}

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

static int compile(const struct settings *settings, struct xlact_pipeline *optimizer,
                   struct graph *graph, struct program *program, struct xlact_error *error)
{
    XLACT_SCOPED_ANNOTATION("compile");
    int64_t start_us = now_us();
    const struct xlact_device *device = xlact_find_device(settings->device);
    if (!device)
        return xlact_fail(error, -ENODEV, "no device is named \"%s\"", settings->device);
    int r;
    if ((r = parse(graph, settings->bindings, error)) < 0 ||
        (r = optimizer_run(optimizer, graph, settings->dump_directory, error)) < 0 ||
        (r = cluster(graph, device, settings->jit_level, error)) < 0 ||
        (r = program_compile(program, graph, device, error)) < 0)
        return r;

    int64_t time_us = now_us() - start_us;
    xlact_broadcast_compilation(&(struct xlact_compilation){.name = graph->name,
                                                            .compile_count = 1,
                                                            .compile_time_us = time_us,
                                                            .cumulative_compile_time_us = time_us});
    return 0;
}

static int evaluate_all(const struct settings *settings, struct xlact_error *error)
{
    static struct graph graph;
    static struct program program;
    int digits = strcmp(settings->type, "f32") == 0 ? 7 : 15;

    struct xlact_pipeline *optimizer;
    int r = optimizer_new(&optimizer, error);
    for (char **expression = settings->expressions; r == 0 && *expression; expression++) {
        graph.name = *expression;
        graph.type = settings->type;
        r = compile(settings, optimizer, &graph, &program, error);
        if (r == 0)
            printf("%.*g\n", digits, program_run(&program));
    }
    if (r == 0 && settings->prints_statistics)
        optimizer_print_statistics(optimizer);
    xlact_pipeline_free(optimizer);
    return r;
}

int main(int argc, char **argv)
{
    char *expressions[argc + 1], *bindings[argc + 1];
    struct settings settings = {.jit_level = XLACT_JIT_DEFAULT,
                                .device = "CPU",
                                .type = "f64",
                                .expressions = expressions,
                                .bindings = bindings};
    if (argc < 2 || !read_arguments(&settings, argv + 1)) {
        fputs(usage, stderr);
        return 2;
    }

    xlact_describe_process(&(struct xlact_process){.framework = "exprc"});
    struct xlact_error error;
    if (xlact_load_error(0, &error) < 0 || evaluate_all(&settings, &error) < 0) {
        fprintf(stderr, "exprc: %s\n", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
