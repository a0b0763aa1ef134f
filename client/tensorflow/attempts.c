#include "client/tensorflow/attempts.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/words.h"
#include "client/tensorflow/hooks.h"
#include "client/tensorflow/names.h"
#include "client/tensorflow/tensorflow.pb-c.h"

#define TARGET_PREFIX "XLA_"

enum {
    BACKENDS_MAX = 256,
    COMPILER_HEAD_BYTES = 256,
};

/* The beginning of an XlaCompiler::Options. */
struct target {
    struct cxx_string type; /* "XLA_GPU_JIT" */
    int32_t ordinal;
};

/* `what` is the function, or the context of the op. */
typedef status_word *lowering(status_word *result, void *compiler, const void *options,
                              const void *what, struct arguments arguments, void *lowered);
typedef status_word *building(status_word *result, void *backend, const void *options,
                              const void *lowered);

static lowering *lower_function, *lower_op;
static building *build_locally, *build_with_pjrt;
static cxx_byte_size *function_bytes;

union attempts_layout attempts_layout;

static _Thread_local struct attempt *lowered_last;

/* Each device has a backend and a cache of its own, even where XLA takes two for the same. */
static pthread_mutex_t backends_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const void *backend;
    char device[DEVICE_NAME_BYTES];
} backends[BACKENDS_MAX];
static size_t n_backends;

struct attempt *attempt_take(void)
{
    return TAKE(lowered_last);
}

void attempt_free(struct attempt *attempt)
{
    for (size_t i = 0; i < attempt->n_inputs; i++)
        free(attempt->inputs[i].shape);
    free(attempt->function);
    free(attempt);
}

/* Numbers the device if it is not the first of its name. A NULL backend may be any of them. */
static void tell_apart(char device[DEVICE_NAME_BYTES], const void *backend)
{
    pthread_mutex_lock(&backends_lock);
    size_t i = 0, number = 1;
    for (; i < n_backends; i++) {
        if (strcmp(backends[i].device, device) != 0)
            continue;
        if (backends[i].backend == backend)
            break;
        number++;
    }
    if (backend && i == n_backends && i < BACKENDS_MAX) {
        backends[n_backends].backend = backend;
        memcpy(backends[n_backends++].device, device, DEVICE_NAME_BYTES);
    }
    pthread_mutex_unlock(&backends_lock);

    if (backend ? i == BACKENDS_MAX : number > 2)
        *device = '\0';
    else if (backend && number > 1)
        words_add(&(struct words){device, DEVICE_NAME_BYTES, strlen(device)}, " #%zu", number);
}

static void name_device(struct attempt *attempt, const struct target *target, const void *backend)
{
    const char *type = target->type.text;
    if (strncmp(type, TARGET_PREFIX, strlen(TARGET_PREFIX)) == 0)
        type += strlen(TARGET_PREFIX);
    struct words words = WORDS_IN(attempt->device);
    words_add(&words, "%.*s", (int)strcspn(type, "_"), type);
    if (target->ordinal > 0)
        words_add(&words, ":%d", target->ordinal);
    tell_apart(attempt->device, backend);
}

static void find_layout(const char *compiler, struct arguments arguments)
{
    attempts_layout.argument = input_find_layout(arguments);
    for (uint16_t offset = COMPILER_HEAD_BYTES; offset > 0; offset -= sizeof(void *)) {
        const struct cxx_string *type = (const void *)(compiler + offset);
        if (type->text == type->storage && strcmp(type->text, "XLA_CPU_JIT") == 0)
            attempts_layout.target_offset = offset;
    }
}

static struct attempt *attempt_new(const char *compiler, const void *function,
                                   struct arguments arguments)
{
    if (!attempts_layout.word)
        find_layout(compiler, arguments);
    if (!attempts_layout.argument.size_bytes || !attempts_layout.target_offset)
        return NULL;

    AUTO(attempt_free)
    struct attempt *attempt = calloc(1, sizeof *attempt + arguments.length * sizeof(struct input));
    if (!attempt)
        return NULL;
    name_device(attempt, (const void *)(compiler + attempts_layout.target_offset), NULL);
    for (; attempt->n_inputs < arguments.length; attempt->n_inputs++)
        if (!input_read(&attempt->inputs[attempt->n_inputs], arguments, attempt->n_inputs,
                        attempts_layout.argument))
            return NULL;

    AUTO(cxx_converted)
    Tf__Named *named =
        function ? cxx_convert(function, function_bytes, &tf__named__descriptor) : NULL;
    attempt->function = named ? strdup(named->name) : NULL;
    return function && !attempt->function ? NULL : TAKE(attempt);
}

static void start(struct attempt *attempt)
{
    if (attempt && attempt->function && !attempt->has_started) {
        attempt->has_started = true;
        deliver_start(attempt);
    }
}

/* Ends the attempt that this thread has lowered, if there is one. */
static void fail(const char *error)
{
    AUTO(attempt_free) struct attempt *attempt = attempt_take();
    start(attempt);
    if (attempt && attempt->function)
        deliver_failure(attempt, error);
}

static void end_step(status_word word)
{
    struct cxx_status status = cxx_status_read(word);
    if (status.code == STATUS_UNIMPLEMENTED && !lowered_last->has_started)
        attempt_free(attempt_take());
    else if (status.code != STATUS_OK)
        fail(status.message);
}

static status_word *lower(lowering *step, status_word *result, void *compiler, const void *options,
                          const void *what, struct arguments arguments, void *lowered)
{
    /* Writing to the persistent cache can fail out of the hook's sight. */
    fail("it ended without a result");
    struct attempt *attempt =
        attempt_new(compiler, step == lower_function ? what : NULL, arguments);
    if (attempt && attempt->function && !name_is_cluster(attempt->function))
        start(attempt);

    int64_t start_ns = monotonic_ns();
    CXX_CALL(step, result, compiler, options, what, arguments, lowered);
    if (attempt) {
        attempt->lowering_us = (monotonic_ns() - start_ns) / NS_PER_US;
        lowered_last = attempt;
        end_step(*result);
    }
    return result;
}

/* The result is a StatusOr, which begins with its status. */
static status_word *build(building *step, status_word *result, void *backend, const void *options,
                          const void *lowered)
{
    struct attempt *attempt = attempt_take();
    start(attempt);
    int64_t start_ns = monotonic_ns();
    CXX_CALL(step, result, backend, options, lowered);
    if (attempt) {
        attempt->backend_us = (monotonic_ns() - start_ns) / NS_PER_US;
        name_device(attempt, options, backend);
        lowered_last = attempt;
        end_step(*result);
    }
    return result;
}

static status_word *function_is_lowered(status_word *result, void *compiler, const void *options,
                                        const void *function, struct arguments arguments,
                                        void *lowered)
{
    return lower(lower_function, result, compiler, options, function, arguments, lowered);
}
CXX_DEFINE_ENTRY(function_is_lowered);

static status_word *op_is_lowered(status_word *result, void *compiler, const void *options,
                                  const void *context, struct arguments arguments, void *lowered)
{
    return lower(lower_op, result, compiler, options, context, arguments, lowered);
}
CXX_DEFINE_ENTRY(op_is_lowered);

static status_word *is_built_locally(status_word *result, void *backend, const void *options,
                                     const void *lowered)
{
    return build(build_locally, result, backend, options, lowered);
}
CXX_DEFINE_ENTRY(is_built_locally);

static status_word *is_built_with_pjrt(status_word *result, void *backend, const void *options,
                                       const void *lowered)
{
    return build(build_with_pjrt, result, backend, options, lowered);
}
CXX_DEFINE_ENTRY(is_built_with_pjrt);

#define BUILD "15BuildExecutableERKNS_11XlaCompiler7OptionsERKNS_20XlaCompilationResultE"
#define LOWER(method, what)                                                                    \
    "_ZN10tensorflow20TfGraphToHloCompiler" method "ERKNS_11XlaCompiler14CompileOptionsE" what \
    "N" SYMBOL_ABSEIL "4SpanIKNS_11XlaArgumentEEEPNS_20XlaCompilationResultE"

/* The ends are diverted first, so that no start goes without one. */
struct symbol attempts_symbols[] = {
    {"_ZN10tensorflow23XlaDeviceCompilerClient" BUILD, &build_locally, CXX_ENTRY(is_built_locally)},
    {"_ZN10tensorflow24PjRtDeviceCompilerClient" BUILD, &build_with_pjrt,
     CXX_ENTRY(is_built_with_pjrt)},
    {LOWER("7Compile", "RKNS_12NameAttrListE"), &lower_function, CXX_ENTRY(function_is_lowered)},
    {LOWER("15CompileSingleOp", "PKNS_15OpKernelContextE"), &lower_op, CXX_ENTRY(op_is_lowered)},
    {"_ZNK10tensorflow12NameAttrList12ByteSizeLongEv", &function_bytes},
    {INPUT_SIZES},
    {INPUT_BYTES},
    {CXX_TYPE_NAME},
    {CXX_DELETE},
    {CXX_SERIALIZE},
    {0},
};
