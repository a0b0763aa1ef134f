/* Loads the library, broadcasts and unloads it, over and over, on threads that end afterwards. */
#include <dlfcn.h>
#include <pthread.h>

#include "check.h"

enum {
    ROUNDS = 50,
};

static int sent;

static void *use_library(void *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    CHECK(library);
    __typeof__(&xlact_annotation_push) push = dlsym(library, "xlact_annotation_push");
    __typeof__(&xlact_broadcast_compilation_sized) broadcast =
        dlsym(library, "xlact_broadcast_compilation_sized");
    CHECK(push && broadcast);

    push("plugin");
    struct xlact_compilation event = {.name = "step", .compile_count = ++sent};
    CHECK(broadcast(&event, sizeof event) == 0);
    CHECK(dlclose(library) == 0);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, use_library, argv[1]) == 0);
        pthread_join(thread, NULL);
    }
    printf("%d\n", sent);
    return EXIT_SUCCESS;
}
