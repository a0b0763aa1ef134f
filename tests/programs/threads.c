/* Eight threads, and with an argument a child, forked while they broadcast. For pkg-config alone.
 */
#include <pthread.h>

#include "check.h"

enum {
    THREADS = 8,
    STEPS = 50,
    EVENTS_PER_STEP = 100,
};

static void broadcast_steps(const char *name)
{
    XLACT_SCOPED_ANNOTATION(name);
    for (int step = 0; step < STEPS; step++) {
        XLACT_SCOPED_ANNOTATIONF("step %d", step);
        for (int i = 1; i <= EVENTS_PER_STEP; i++)
            CHECK(broadcast_numbered(name, step * EVENTS_PER_STEP + i) == 0);
    }
}

struct worker {
    pthread_t thread;
    char name[16], scope[16];
};

static void *work(void *argument)
{
    const struct worker *worker = argument;
    XLACT_SCOPED_ADOPTION(worker->scope);
    broadcast_steps(worker->name);
    return NULL;
}

int main(int argc, char **argv)
{
    bool forks = argc > 1 && *argv[1];
    XLACT_SCOPED_ANNOTATION("train");
    CHECK(broadcast_numbered("main", 1) == 0);

    static struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        snprintf(workers[i].name, sizeof workers[i].name, "thread %d", i);
        snprintf(workers[i].scope, sizeof workers[i].scope, "%s", xlact_annotation_get());
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    pid_t child = forks ? fork() : -1;
    if (child == 0) {
        broadcast_steps("child");
        _exit(xlact_flush(30000) != 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    if (forks)
        check_child(child);
    return xlact_flush(30000) != 0;
}
