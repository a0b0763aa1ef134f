/*
 * `bench_annotate LIBRARY`: prints the nanoseconds that opening and closing a scope takes, with the
 * switch on, then off, and then in the AnnotationStack of TensorFlow's libtensorflow_framework.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <xlact.h>

#include "workload.h"

#define METHOD(name) "_ZN3tsl8profiler15AnnotationStack" name

enum {
    SCOPES = 20000000,
};

struct string_view {
    size_t length;
    const char *text;
};

static void print_each(double start_s)
{
    printf("%.2f\n", (now_s() - start_s) * 1e9 / SCOPES);
}

static void *find(void *library, const char *symbol)
{
    void *address = library ? dlsym(library, symbol) : NULL;
    if (!address) {
        fprintf(stderr, "bench_annotate: %s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return address;
}

static void time_tensorflow(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    void (*enable)(bool) = find(library, METHOD("6EnableEb"));
    void (*push)(struct string_view) =
        find(library, METHOD("14PushAnnotationESt17basic_string_viewIcSt11char_traitsIcEE"));
    void (*pop)(void) = find(library, METHOD("13PopAnnotationEv"));
    enable(true);
    push((struct string_view){5, "train"});
    double start_s = now_s();
    for (unsigned i = 0; i < SCOPES; i++) {
        const char *name = workload_state.names[i % 128];
        push((struct string_view){strlen(name), name});
        pop();
    }
    print_each(start_s);
}

int main(int argc, char **argv)
{
    workload_init();
    XLACT_SCOPED_ANNOTATION("train");
    for (int on = 1; on >= 0; on--) {
        xlact_annotation_enable(on);
        double start_s = now_s();
        for (unsigned i = 0; i < SCOPES; i++) {
            XLACT_SCOPED_ANNOTATION(workload_state.names[i % 128]);
        }
        print_each(start_s);
    }
    time_tensorflow(argv[argc - 1]);
    return 0;
}
