#include "client/tensorflow/traces.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "proto/bounds.h"

enum {
    TRACES_MAX_BYTES = 32 << 20,
    SOURCE_PATH_BYTES = 256,
};

/* One allocation, with all that the trace points to. */
struct kept {
    struct trace trace;
    TAILQ_ENTRY(kept) by_age;
    size_t size_bytes;
    _Atomic size_t holders;
    _Atomic int64_t untaken_us;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static TAILQ_HEAD(, kept) by_age = TAILQ_HEAD_INITIALIZER(by_age);
static size_t total_bytes;
static _Atomic bool is_followed, has_lost;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

void traces_init(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

void xlact_tensorflow_follow_traces(bool is_following)
{
    is_followed = is_following;
}

bool traces_are_complete(void)
{
    return is_followed && !has_lost;
}

/* With no memory, it only measures. */
struct copier {
    char *memory;
    size_t size_bytes;
};

static void *copy(struct copier *copier, const void *from, size_t size_bytes)
{
    void *to = copier->memory ? copier->memory + copier->size_bytes : NULL;
    copier->size_bytes += (size_bytes + 7) / 8 * 8;
    return to && size_bytes ? memcpy(to, from, size_bytes) : to;
}

static const char *copy_text(struct copier *copier, const char *text)
{
    return copy(copier, text ?: "", strlen(text ?: "") + 1);
}

static const struct xlact_pair *copy_pairs(struct copier *copier, const struct xlact_pair *from,
                                           size_t length)
{
    struct xlact_pair *to = copy(copier, from, length * sizeof *to);
    for (size_t i = 0; i < length; i++) {
        struct xlact_pair pair = {copy_text(copier, from[i].name),
                                  copy_text(copier, from[i].value)};
        if (to)
            to[i] = pair;
    }
    return to;
}

static struct xlact_signature copy_signature(struct copier *copier, struct xlact_signature it)
{
    struct xlact_argument *to = copy(copier, it.arguments, it.arguments_length * sizeof *to);
    for (size_t i = 0; i < it.arguments_length; i++) {
        struct xlact_argument argument = it.arguments[i];
        argument.path = copy_text(copier, argument.path);
        argument.dtype = copy_text(copier, argument.dtype);
        argument.shape = copy(copier, argument.shape, argument.rank * sizeof *argument.shape);
        argument.value = copy_text(copier, argument.value);
        argument.placement = NULL;
        if (to)
            to[i] = argument;
    }
    it.arguments = to;
    it.definition = copy_text(copier, it.definition);
    it.structures = copy_pairs(copier, it.structures, it.structures_length);
    it.settings = copy_pairs(copier, it.settings, it.settings_length);
    it.failed_guards = NULL;
    it.failed_guards_length = 0;
    return it;
}

static struct trace copy_trace(struct copier *copier, struct trace it)
{
    struct trace_input *to = copy(copier, it.inputs, it.n_inputs * sizeof *to);
    for (size_t i = 0; i < it.n_inputs; i++) {
        struct trace_input input = it.inputs[i];
        input.node = copy_text(copier, input.node);
        input.path = copy_text(copier, input.path);
        if (to)
            to[i] = input;
    }
    it.inputs = to;
    it.function = copy_text(copier, it.function);
    it.name = copy_text(copier, it.name);
    it.site = copy_text(copier, it.site);
    it.signature = copy_signature(copier, it.signature);
    return it;
}

static int by_function(const void *a, const void *b)
{
    return strcmp(((const struct trace *)a)->function, ((const struct trace *)b)->function);
}

void trace_release(const struct trace *trace)
{
    struct kept *entry = (struct kept *)trace;
    if (--entry->holders == 0)
        free(entry);
}

static void forget(struct kept *entry)
{
    tdelete(entry, &tree, by_function);
    TAILQ_REMOVE(&by_age, entry, by_age);
    total_bytes -= entry->size_bytes;
    trace_release(&entry->trace);
}

static bool insert(struct kept *entry)
{
    struct kept **namesake = tfind(entry, &tree, by_function);
    if (namesake)
        forget(*namesake);
    while (!TAILQ_EMPTY(&by_age) && total_bytes + entry->size_bytes > TRACES_MAX_BYTES) {
        forget(TAILQ_FIRST(&by_age));
        has_lost = true;
    }
    if (!tsearch(entry, &tree, by_function))
        return false;
    TAILQ_INSERT_TAIL(&by_age, entry, by_age);
    total_bytes += entry->size_bytes;
    return true;
}

void xlact_tensorflow_trace(const struct trace *trace)
{
    struct copier measure = {NULL, sizeof(struct kept)};
    copy_trace(&measure, *trace);
    struct kept *entry = malloc(measure.size_bytes);
    if (entry) {
        *entry = (struct kept){
            .trace = copy_trace(&(struct copier){(char *)entry, sizeof *entry}, *trace),
            .size_bytes = measure.size_bytes,
            .holders = 1,
            .untaken_us = trace->duration_us,
        };
    }
    take_lock();
    if (!entry || !insert(entry)) {
        free(entry);
        has_lost = true;
    }
    drop_lock();
}

const struct trace *trace_find(const char *function)
{
    take_lock();
    struct kept **found = tfind(&(struct trace){function}, &tree, by_function);
    struct kept *entry = found ? *found : NULL;
    if (entry) {
        entry->holders++;
        TAILQ_REMOVE(&by_age, entry, by_age);
        TAILQ_INSERT_TAIL(&by_age, entry, by_age);
    }
    drop_lock();
    return entry ? &entry->trace : NULL;
}

int64_t trace_take_duration_us(const struct trace *trace)
{
    return atomic_exchange(&((struct kept *)trace)->untaken_us, 0);
}

/* The owner's own input if the source is one; else a tensor that the graph has computed. */
static struct trace_input input_from(const struct trace *owner, const char *source,
                                     char path[SOURCE_PATH_BYTES])
{
    const char *end = strrchr(source, '_') ?: source;
    const char *slot = memrchr(source, '_', (size_t)(end - source));
    int length = (int)(slot ? (size_t)(slot - source) : strlen(source));
    for (size_t i = 0; i < owner->n_inputs; i++) {
        const char *node = owner->inputs[i].node;
        if (strncmp(node, source, (size_t)length) == 0 && !node[length])
            return owner->inputs[i];
    }
    snprintf(path, SOURCE_PATH_BYTES, "<%.*s:%ld>", length, source,
             slot ? strtol(slot + 1, NULL, 10) : 0);
    return (struct trace_input){.path = path, .argument = -1, .is_open = true};
}

void traces_add_cluster(const struct owned_cluster *cluster)
{
    AUTO(trace_release) const struct trace *owner = trace_find(cluster->owner);
    struct trace trace = owner ? *owner : (struct trace){.signature.definition = cluster->name};
    char definition[NAME_BUFFER_BYTES];
    if (owner) {
        snprintf(definition, sizeof definition, "%s (part %zu)", owner->signature.definition,
                 cluster->index + 1);
        trace.signature.definition = definition;
        trace.duration_us = trace_take_duration_us(owner);
    }

    AUTO(free) struct trace_input *inputs = calloc(cluster->n_inputs + 1, sizeof *inputs);
    AUTO(free) char *paths = calloc(cluster->n_inputs + 1, SOURCE_PATH_BYTES);
    if (!inputs || !paths)
        return;
    for (size_t i = 0; i < cluster->n_inputs; i++)
        inputs[i] = input_from(&trace, cluster->sources[i], paths + i * SOURCE_PATH_BYTES);
    trace.function = cluster->name;
    trace.inputs = inputs;
    trace.n_inputs = cluster->n_inputs;
    xlact_tensorflow_trace(&trace);
}
