/*
 * A job that does what its arguments say, in order: `job name=attend emit=100 flush=1000 kill`.
 * Its compilations are numbered from 1 in compile_count.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "check.h"

static const char *name = "step";
static int32_t own_count, *sent = &own_count; /* raised as each broadcast returns */
static int64_t pace_ns, pace_group, started_ns;
static volatile sig_atomic_t told_to_stop;

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void on_stop(int signal)
{
    told_to_stop = true;
}

static void emit_one(const char *as)
{
    CHECK(broadcast_numbered(as, *sent + 1) == 0);
    __atomic_store_n(sent, *sent + 1, __ATOMIC_RELEASE);
    if (pace_ns && *sent % pace_group == 0) {
        struct timespec pause = timespec_of(pace_group * pace_ns);
        nanosleep(&pause, NULL);
    }
}

static void emit(const char *count)
{
    for (long left = number(count); left > 0 && !told_to_stop; left--)
        emit_one(name);
}

static void emit_distinct(const char *count)
{
    for (long left = number(count); left > 0 && !told_to_stop; left--) {
        char distinct[200];
        snprintf(distinct, sizeof distinct, "%.150s_%d", name, *sent + 1);
        XLACT_SCOPED_ANNOTATIONF("step %d", *sent + 1);
        emit_one(distinct);
    }
}

/* Unlike the others, each of these is the first of its function. */
static void emit_firsts(const char *count)
{
    for (long i = number(count); i > 0; i--) {
        char distinct[200];
        snprintf(distinct, sizeof distinct, "%.150s_%ld", name, i);
        CHECK(xlact_broadcast_compilation(&(struct xlact_compilation){
                  distinct, .compile_count = 1, .compile_time_us = 1000 + i % 1000}) == 0);
    }
}

static void emit_in_steps(const char *count)
{
    for (long left = number(count); left > 0 && !told_to_stop; left--) {
        XLACT_SCOPED_ANNOTATIONF("step %d", *sent + 1);
        emit_one(name);
    }
}

static void remark(const char *count)
{
    struct xlact_remark event = {XLACT_MEGAMORPHIC_FUNCTION, .debug_information = name};
    for (long left = number(count); left > 0; left--)
        CHECK(xlact_broadcast_remark(&event) == 0);
}

/* The largest summary that a graph of so many nodes can have: each is a cluster of its own. */
static void cluster(const char *nodes)
{
    size_t count = (size_t)number(nodes);
    struct node {
        char name[32];
        struct xlact_op_count op;
    } *all = calloc(count + 1, sizeof *all);
    struct xlact_cluster *clusters = calloc(count + 1, sizeof *clusters);
    CHECK(all && clusters);
    for (size_t i = 0; i < count; i++) {
        snprintf(all[i].name, sizeof all[i].name, "cluster_%zu", i);
        all[i].op = (struct xlact_op_count){"DepthwiseConv2dNativeBackpropFilter", 1};
        clusters[i] = (struct xlact_cluster){all[i].name, 1, &all[i].op, 1};
    }
    struct xlact_clustering event = {XLACT_JIT_ON_2, true, (int32_t)count, 0, clusters, count};
    printf("%d\n", xlact_broadcast_clustering(&event));
    free(clusters);
    free(all);
}

static void count_in_file(const char *path)
{
    AUTO(close) int fd = open(path, O_RDWR | O_CREAT, 0644);
    CHECK(fd >= 0 && ftruncate(fd, sizeof *sent) == 0);
    sent = mmap(NULL, sizeof *sent, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(sent != MAP_FAILED);
}

/* A sleep cannot be much under a millisecond, so a quicker pace goes in groups. */
static void set_pace(const char *pace_us)
{
    pace_ns = number(pace_us) * NS_PER_US;
    pace_group = pace_ns < NS_PER_MS ? 10 : 1;
}

static void wait_for_line(const char *unused)
{
    char line[8];
    puts("waiting");
    (void)!fgets(line, sizeof line, stdin);
}

/* Since its start, this thread has neither run nor waited for a processor for so many seconds. */
static void print_time_asleep(const char *unused)
{
    char line[64];
    FILE *statistics = fopen("/proc/thread-self/schedstat", "re");
    CHECK(statistics && fgets(line, sizeof line, statistics) && fclose(statistics) == 0);
    int64_t awake_ns = number(line) + number(strchr(line, ' '));
    printf("%.6f\n", (double)(monotonic_ns() - started_ns - awake_ns) / NS_PER_S);
}

#define STEP(function, body)                \
    static void function(const char *value) \
    {                                       \
        body;                               \
    }

STEP(set_name, name = value)
STEP(push, xlact_annotation_push(value))
STEP(pop, xlact_annotation_pop(0))
STEP(flush, printf("%d\n", xlact_flush((int)number(value))))
STEP(print_sent, printf("%d\n", *sent))
STEP(describe, CHECK(xlact_describe_process(&(struct xlact_process){value, "toy", "1.0"}) == 0))
STEP(start, CHECK(xlact_broadcast_compilation_start(&(struct xlact_compilation_start){name}) == 0))
STEP(die, raise(SIGKILL))
STEP(leave, _exit(EXIT_SUCCESS))
STEP(replace, execlp("true", "true", NULL))
STEP(end_thread, pthread_exit(NULL))

static const struct {
    const char *word;
    void (*take)(const char *value);
} steps[] = {
    {"emit", emit},
    {"distinct", emit_distinct},
    {"firsts", emit_firsts},
    {"steps", emit_in_steps},
    {"start", start},
    {"remark", remark},
    {"cluster", cluster},
    {"counter", count_in_file},
    {"wait", wait_for_line},
    {"name", set_name},
    {"push", push},
    {"pop", pop},
    {"pace_us", set_pace},
    {"flush", flush},
    {"sent", print_sent},
    {"asleep", print_time_asleep},
    {"describe", describe},
    {"kill", die},
    {"_exit", leave},
    {"exec", replace},
    {"pthread_exit", end_thread},
};

int main(int argc, char **argv)
{
    started_ns = monotonic_ns();
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGUSR1, on_stop);
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *word = strsep(&value, "=");
        size_t step = 0;
        while (step < ARRAY_LENGTH(steps) && strcmp(steps[step].word, word) != 0)
            step++;
        CHECK(step < ARRAY_LENGTH(steps));
        steps[step].take(value ?: "");
    }
    return EXIT_SUCCESS;
}
