#include "client/lib/explain/history.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/cleanup.h"
#include "base/hash.h"

enum {
    SIGNATURES_MAX = 64,
    SIGNATURES_MIN = 2,
    OBJECTS_MAX = 256,
    FUNCTION_MAX_BYTES = 1 << 20,
    HISTORY_MAX_BYTES = 32 << 20,
    FUNCTIONS_MAX = 1 << 16,

    /* Warm-up, a last batch and a few buckets stay below it. Eager code compiles for every layer.
     */
    STORM_COMPILATIONS = 10,
    STORM_EAGER_COMPILATIONS = 160,
    STORM_GROWTH = 4,
};

/* What a function can forget. */
struct memory {
    size_t size_bytes;
    size_t n_signatures, n_objects;
    struct signature *signatures[SIGNATURES_MAX]; /* the oldest first */
    uint64_t objects[OBJECTS_MAX];                /* a ring */
};

struct function {
    uint64_t key;
    TAILQ_ENTRY(function) by_age; /* while it has a memory */
    struct memory *memory;
    bool has_compiled, has_forgotten;
    int32_t compile_count, storm_count, by_cause[XLACT_CAUSE_UNKNOWN + 1];
    int64_t cumulative_time_us;
};

static struct history {
    pthread_mutex_t lock;
    void *tree;
    size_t n_functions, size_bytes;
    TAILQ_HEAD(, function) by_age;
    bool is_partial;
} history = {PTHREAD_MUTEX_INITIALIZER, .by_age = TAILQ_HEAD_INITIALIZER(history.by_age)};

/* A thread that the child does not have may have been halfway through a change. */
static void check_in_child(void)
{
    if (pthread_mutex_trylock(&history.lock) == 0)
        pthread_mutex_unlock(&history.lock);
    else
        history =
            (struct history){PTHREAD_MUTEX_INITIALIZER,
                             .by_age = TAILQ_HEAD_INITIALIZER(history.by_age), .is_partial = true};
}

static void follow_forks(void)
{
    pthread_atfork(NULL, NULL, check_in_child);
}

static int by_key(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static struct function *function_of(const struct xlact_compilation *event)
{
    const char *name = event->name ?: "", *definition = event->signature->definition ?: "";
    struct function wanted = {
        XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(definition, strlen(definition)))};
    struct function **found = tfind(&wanted, &history.tree, by_key);
    if (found)
        return *found;

    struct function *function = history.n_functions < FUNCTIONS_MAX ? malloc(sizeof wanted) : NULL;
    if (function) {
        *function = wanted;
        function->has_compiled = function->has_forgotten = history.is_partial;
    }
    if (function && !tsearch(function, &history.tree, by_key))
        free(TAKE(function));
    history.n_functions += function != NULL;
    return function;
}

static void resize(struct memory *memory, ssize_t by_bytes)
{
    memory->size_bytes += (size_t)by_bytes;
    history.size_bytes += (size_t)by_bytes;
}

static void forget_oldest(struct memory *memory)
{
    resize(memory, -(ssize_t)memory->signatures[0]->size_bytes);
    free(memory->signatures[0]);
    memmove(memory->signatures, memory->signatures + 1, --memory->n_signatures * sizeof(void *));
}

static void forget_all(struct function *function)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each that is listed has a memory
    history.size_bytes -= function->memory->size_bytes;
    for (size_t i = 0; i < function->memory->n_signatures; i++)
        free(function->memory->signatures[i]);
    free(TAKE(function->memory));
    TAILQ_REMOVE(&history.by_age, function, by_age);
    function->has_forgotten = true;
}

/* Its place among the function's objects, from 1; or 0 if it is not known. */
static size_t find_object(const struct memory *memory, uint64_t object)
{
    size_t count = memory ? memory->n_objects : 0;
    for (size_t place = count; place > 0 && count - place < OBJECTS_MAX; place--)
        if (memory->objects[(place - 1) % OBJECTS_MAX] == object)
            return place;
    return 0;
}

static void remember(struct function *function, struct signature *signature)
{
    function->has_compiled = true;
    if (function->memory)
        TAILQ_REMOVE(&history.by_age, function, by_age);
    else if ((function->memory = calloc(1, sizeof *function->memory)))
        resize(function->memory, sizeof *function->memory);

    struct memory *memory = function->memory;
    if (memory)
        TAILQ_INSERT_TAIL(&history.by_age, function, by_age);
    if (!memory || !signature) {
        function->has_forgotten = true;
        free(signature);
        return;
    }

    if (!find_object(memory, signature->object))
        memory->objects[memory->n_objects++ % OBJECTS_MAX] = signature->object;
    while (memory->n_signatures == SIGNATURES_MAX ||
           (memory->n_signatures >= SIGNATURES_MIN &&
            memory->size_bytes + signature->size_bytes > FUNCTION_MAX_BYTES))
        forget_oldest(memory);
    memory->signatures[memory->n_signatures++] = signature;
    resize(memory, (ssize_t)signature->size_bytes);
    while (history.size_bytes > HISTORY_MAX_BYTES && TAILQ_FIRST(&history.by_age) != function)
        forget_all(TAILQ_FIRST(&history.by_age));
}

static bool has_failed_guard(const struct xlact_signature *given, uint64_t number)
{
    for (size_t i = 0; i < given->failed_guards_length; i++)
        if (given->failed_guards[i].number == number)
            return true;
    return false;
}

/* Of those that the compiler could have used. The newest wins a tie. */
static const struct signature *find_closest(const struct memory *memory,
                                            const struct xlact_signature *given,
                                            const struct signature *signature)
{
    const struct signature *closest = NULL;
    uint64_t least = UINT64_MAX;
    for (size_t i = memory && signature ? memory->n_signatures : 0; i-- > 0;) {
        const struct signature *earlier = memory->signatures[i];
        if (earlier->object != signature->object ||
            (given->failed_guards_length && !has_failed_guard(given, earlier->number)))
            continue;
        uint64_t distance = difference_distance(earlier, signature);
        if (distance < least) {
            least = distance;
            closest = earlier;
        }
    }
    return closest;
}

static void judge_guards(const struct xlact_signature *given, const struct signature *closest,
                         const struct signature *signature, struct difference *difference)
{
    uint64_t number = closest ? closest->number : given->failed_guards[0].number;
    for (size_t i = 0; i < given->failed_guards_length && difference->count < CHANGES_MAX; i++) {
        const struct xlact_guard *guard = &given->failed_guards[i];
        size_t count = difference->count;
        if (guard->number != number)
            continue;
        if (closest)
            difference_find(difference, closest, signature, guard);
        if (difference->count == count)
            difference_add_guard(difference, guard);
    }
}

static void judge(const struct function *function, const struct xlact_signature *given,
                  const struct signature *signature, struct verdict *verdict)
{
    const struct signature *closest = find_closest(function->memory, given, signature);
    if (given->failed_guards_length)
        judge_guards(given, closest, signature, &verdict->difference);
    else if (closest)
        difference_find(&verdict->difference, closest, signature, NULL);

    if (verdict->difference.count) {
        verdict->cause = verdict->difference.changes[0].cause;
    } else if (!function->has_compiled) {
        verdict->cause = XLACT_CAUSE_FIRST;
    } else if (!signature) {
        verdict->reason = "the signature is too large to compare";
    } else if (closest) {
        verdict->reason = "it was compiled for the same signature before";
    } else if (function->has_forgotten || find_object(function->memory, signature->object)) {
        verdict->reason = "its earlier signatures are no longer held";
    } else {
        verdict->cause = XLACT_CAUSE_NEW_FUNCTION;
        verdict->reason = "a new function object was made from the same definition";
    }
}

static void count(struct function *function, const struct xlact_compilation *event,
                  struct verdict *verdict)
{
    if (function->compile_count < INT32_MAX) {
        function->compile_count++;
        function->by_cause[verdict->cause]++;
    }
    if (__builtin_add_overflow(function->cumulative_time_us, MAX(event->compile_time_us, 0),
                               &function->cumulative_time_us))
        function->cumulative_time_us = INT64_MAX;
    verdict->compile_count = function->compile_count;
    verdict->cumulative_time_us = function->cumulative_time_us;

    for (enum xlact_cause cause = XLACT_CAUSE_FIRST; cause <= XLACT_CAUSE_UNKNOWN; cause++) {
        if (function->by_cause[cause] > verdict->commonest_count) {
            verdict->commonest_cause = cause;
            verdict->commonest_count = function->by_cause[cause];
        }
    }
    verdict->storm =
        function->compile_count >= (event->eager ? STORM_EAGER_COMPILATIONS : STORM_COMPILATIONS) &&
        function->compile_count / STORM_GROWTH >= function->storm_count;
    if (verdict->storm)
        function->storm_count = function->compile_count;
}

void history_add(const struct xlact_compilation *event, struct signature *signature,
                 struct verdict *verdict)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, follow_forks);
    verdict->cause = XLACT_CAUSE_UNKNOWN;

    pthread_mutex_lock(&history.lock);
    struct function *function = function_of(event);
    if (function) {
        /* A signature that comes as `unknown` may be hollow, so nothing is compared with it. */
        if (!event->cause)
            judge(function, event->signature, signature, verdict);
        else if (event->cause > 0 && event->cause < XLACT_CAUSE_UNKNOWN)
            verdict->cause = (enum xlact_cause)event->cause;
        else
            free(TAKE(signature));
        count(function, event, verdict);

        /* What failed left no code behind. */
        if (!(event->outcome && event->outcome->error && *event->outcome->error))
            remember(function, TAKE(signature));
        verdict->object_place = find_object(function->memory, event->signature->object);
    } else {
        verdict->reason = "this process has too many functions to follow";
        verdict->compile_count = 1;
        verdict->cumulative_time_us = event->compile_time_us;
    }
    pthread_mutex_unlock(&history.lock);
    free(signature);
}
