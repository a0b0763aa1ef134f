/*
 * These hooks are tried on a real graph, and must report what is known to be true of it. That also
 * finds a function that is exported but was inlined where it matters.
 */
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/tensorflow/hooks.h"
#include "client/tensorflow/passes.h"
#include "client/tensorflow/probe/checks.h"
#include "client/tensorflow/probe/session.h"
#include "client/tensorflow/reasons.h"

#define LONGEST_PASS_US INT64_C(3600000000)

static _Atomic unsigned sound_deliveries, unsound_deliveries;
static _Atomic bool has_nesting;
static struct xlact_jit_level_event expected_level;

static void judge(bool is_sound)
{
    if (is_sound)
        sound_deliveries++;
    else
        unsound_deliveries++;
}

static struct verdict conclude(struct verdict session, const char *what)
{
    if (*session.failure)
        return session;
    if (unsound_deliveries)
        return verdict_failure("it holds %s in an unknown form", what);
    return sound_deliveries ? session
                            : verdict_failure("it keeps %s out of the hook's sight", what);
}

void deliver_pass(const struct xlact_pass_event *pass)
{
    judge(*pass->name && *pass->pipeline && pass->module && *pass->module &&
          pass->duration_us < LONGEST_PASS_US);
    if (pass->nested_us > 0 && pass->module && strstr(pass->module, "cluster_"))
        has_nesting = true;
}

struct verdict check_passes(void *library)
{
    struct verdict verdict = session_run(library, (struct session_settings){.compile = true});
    if (sound_deliveries)
        judge(has_nesting);
    verdict.learned = passes_metadata_offset;
    return conclude(verdict, "its passes");
}

static bool has_name(struct xlact_names list, const char *name)
{
    for (size_t i = 0; i < list.length; i++)
        if (strcmp(list.names[i], name) == 0)
            return true;
    return false;
}

static bool is_as_known(const struct xlact_op_entry *op)
{
    if (strcmp(op->name, "Shape") == 0)
        return op->is_metadata_op;
    return strcmp(op->name, "Reshape") == 0 && !op->is_metadata_op &&
           op->constant_inputs.length == 1 && has_name(op->constant_inputs, "shape") &&
           op->kernels_length > 0 && op->kernels->constraints_length > 0 &&
           has_name(op->kernels->constraints->types, "float");
}

void deliver_registry(const struct xlact_registry_event *registry)
{
    size_t known_ops = 0;
    for (size_t i = 0; i < registry->ops_length; i++)
        known_ops += is_as_known(&registry->ops[i]);
    const struct xlact_device_entry *cpu = registry->devices;
    judge(known_ops == 2 && registry->devices_length > 0 &&
          strcmp(cpu->backend, "XLA_CPU_JIT") == 0 &&
          cpu->autoclustering == XLACT_IF_ENABLED_GLOBALLY);
}

struct verdict check_registry(void *library)
{
    setenv("TF_XLA_FLAGS", "--tf_xla_cpu_global_jit", true);
    return conclude(session_run(library, (struct session_settings){0}), "its registry");
}

void deliver_jit_level(const struct xlact_jit_level_event *level)
{
    judge(level->configured == expected_level.configured &&
          level->single_gpu == expected_level.single_gpu &&
          level->general == expected_level.general &&
          level->cpu_needs_opt_in == expected_level.cpu_needs_opt_in);
}

struct verdict check_jit_level(void *library)
{
    setenv("TF_XLA_FLAGS", "--tf_xla_auto_jit=single-gpu(2)", true);
    expected_level = (struct xlact_jit_level_event){
        .configured = XLACT_JIT_ON_1,
        .single_gpu = XLACT_JIT_ON_2,
        .general = XLACT_JIT_ON_1,
        .cpu_needs_opt_in = true,
    };
    struct session_settings settings = {.jit_level = XLACT_JIT_ON_1};
    return conclude(session_run(library, settings), "its JIT level");
}

struct verdict check_reasons(void *library)
{
    struct session_settings settings = {.jit_level = XLACT_JIT_ON_1, .cpu_global_jit = true};
    struct verdict verdict = session_run(library, settings);
    AUTO(reasons_deinit) struct reasons reasons = reasons_take();
    for (size_t i = 0; i < reasons.length; i++) {
        const struct xlact_exclusion *exclusion = &reasons.exclusions[i];
        if (strcmp(exclusion->op, "AsString") == 0)
            judge(exclusion->count == 1 && strstr(exclusion->reason, "'AsString'"));
    }
    return conclude(verdict, "its reasons");
}

void deliver_start(const struct attempt *attempt)
{
    const struct input *sizes = &attempt->inputs[0], *matrix = &attempt->inputs[1];
    judge(strstr(attempt->function, "cluster_") && strcmp(attempt->device, "CPU") == 0 &&
          strcmp(sizes->dtype, "int32") == 0 && sizes->rank == 1 && *sizes->value == '#' &&
          strcmp(matrix->dtype, "float32") == 0 && matrix->rank == 2 && matrix->shape[1] == 3 &&
          !*matrix->value);
}

static char failed_value[sizeof((struct input){0}).value];

void deliver_failure(const struct attempt *attempt, const char *error)
{
    judge(strstr(error, "reshape"));
    memcpy(failed_value, attempt->inputs[0].value, sizeof failed_value);
}

/* The first reshape cannot be compiled. The second can, and leaves its attempt on this thread. */
struct verdict check_attempts(void *library)
{
    setenv("TF_XLA_FLAGS", "--tf_xla_enable_lazy_compilation=false", true);
    struct verdict verdict = session_reshape(library, (struct reshape){.rows = 5});
    if (*failed_value)
        verdict = session_reshape(library, (struct reshape){.rows = 3});
    else if (sound_deliveries)
        judge(false);

    AUTO(attempt_free) struct attempt *attempt = attempt_take();
    if (*failed_value)
        judge(attempt && attempt->backend_us > 0 && strncmp(attempt->device, "CPU", 3) == 0 &&
              strcmp(attempt->inputs[0].value, failed_value) != 0);
    verdict.learned = attempts_layout.word;
    return conclude(*failed_value ? verdict : (struct verdict){0}, "its compilations");
}

void deliver_cluster(const struct owned_cluster *cluster)
{
    judge(strcmp(cluster->owner, RESHAPE_FUNCTION) == 0 && cluster->n_inputs == 2 &&
          strcmp(cluster->sources[0], "sizes_0_arg") == 0 &&
          strcmp(cluster->sources[1], "matrix_0_arg") == 0);
}

struct verdict check_owners(void *library)
{
    setenv("TF_XLA_FLAGS", "--tf_xla_always_defer_compilation", true);
    struct reshape reshape = {.rows = 3, .in_function = true};
    return conclude(session_reshape(library, reshape), "its clusters");
}
