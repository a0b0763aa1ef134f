/* For pass_cost.py: adds up the CPU time in the two calls that the passes hook wraps. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "client/tensorflow/got.h"

enum {
    BEGIN,
    END,
    CALLS,
};

typedef void *call(void *first, void *second);

static const char *const names[CALLS] = {"_ZN3xla17HloModuleMetadata15RecordPassStartEv",
                                         "_ZN3xla17HloModuleMetadata13RecordPassEndEv"};
static void **slots[CALLS];
static call *inner[CALLS];
static _Atomic int64_t total_ns;

static void *timed(call *function, void *first, void *second)
{
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    void *result = function(first, second);
    total_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    return result;
}

static void *begin(void *first, void *second)
{
    return timed(inner[BEGIN], first, second);
}

static void *end(void *first, void *second)
{
    return timed(inner[END], first, second);
}

/* Before xlact attaches. Returns 0 or -errno. */
int stopwatch_prepare(void)
{
    void *library = dlopen("libtensorflow_cc.so.2", RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map;
    int r = library ? dlinfo(library, RTLD_DI_LINKMAP, &map) : -1;
    for (int i = 0; r == 0 && i < CALLS; i++)
        r = got_find(map, names[i], dlsym(library, names[i]), &slots[i]);
    return r;
}

/* After a first compilation, which binds the calls. Returns 0 or -errno. */
int stopwatch_start(void)
{
    inner[BEGIN] = *slots[BEGIN];
    inner[END] = *slots[END];
    return got_write(slots[BEGIN], begin) ?: got_write(slots[END], end);
}

double stopwatch_seconds(void)
{
    return (double)total_ns / NS_PER_S;
}
