/* Preloaded, it stands for a profiler that wraps a function which the passes hook wants too. */
#include <dlfcn.h>
#include <stdio.h>

#define NAME "_ZN3xla17HloModuleMetadata15RecordPassStartEv"

void pass_begins(void *metadata) __asm__(NAME);
void pass_begins(void *metadata)
{
    static void (*original)(void *metadata);
    if (!original) {
        original = dlsym(dlopen("libtensorflow_cc.so.2", RTLD_LAZY | RTLD_NOLOAD), NAME);
        puts("the other tool saw a pass");
    }
    original(metadata);
}
