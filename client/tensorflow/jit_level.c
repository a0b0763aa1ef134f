#include "client/tensorflow/jit_level.h"

#include "base/cleanup.h"
#include "client/tensorflow/devices.h"
#include "client/tensorflow/graph_options.h"
#include "client/tensorflow/hooks.h"
#include "client/tensorflow/once.h"
#include "client/tensorflow/tensorflow.pb-c.h"

enum {
    LEVELS = XLACT_JIT_ON_2 - XLACT_JIT_OFF + 1,
};

struct levels {
    int32_t single_gpu, general;
};

static int32_t (*level_for_graph)(const struct graph_options *options);
static struct levels (*apply_flags)(int32_t configured);
static cxx_byte_size *config_bytes;

static bool is_news(const struct xlact_jit_level_event *level)
{
    static struct once table[LEVELS][LEVELS][LEVELS][2];
    return once_claim(
        &table[(uint32_t)level->configured % LEVELS][(uint32_t)level->single_gpu % LEVELS]
              [(uint32_t)level->general % LEVELS][level->cpu_needs_opt_in]);
}

static void observe(const void *session_config)
{
    static const Tf__Config__Optimizer unset = TF__CONFIG__OPTIMIZER__INIT;
    AUTO(cxx_converted)
    Tf__Config *config = cxx_convert(session_config, config_bytes, &tf__config__descriptor);
    if (!config)
        return;
    const Tf__Config__Optimizer *optimizer =
        config->graph && config->graph->optimizer ? config->graph->optimizer : &unset;

    struct levels levels = apply_flags(optimizer->global_jit_level);
    const struct device *cpu = device_find("CPU");
    struct xlact_jit_level_event level = {
        .configured = optimizer->global_jit_level,
        .single_gpu = levels.single_gpu,
        .general = levels.general,
        .cpu_needs_opt_in = cpu && cpu->autoclustering == XLACT_IF_EXPLICITLY_REQUESTED &&
                            !optimizer->cpu_global_jit,
    };
    if (is_news(&level))
        deliver_jit_level(&level);
}

static int32_t level_is_asked(const struct graph_options *options)
{
    int32_t level = level_for_graph(options);
    if (options->session)
        observe(options->session->config);
    return level;
}

struct symbol jit_level_symbols[] = {
    {"_ZN10tensorflow25GetGlobalJitLevelForGraphERKNS_28GraphOptimizationPassOptionsE",
     &level_for_graph, level_is_asked},
    {"_ZN10tensorflow19xla_config_registry17GetGlobalJitLevelENS_31OptimizerOptions_"
     "GlobalJitLevelE",
     &apply_flags},
    {"_ZNK10tensorflow11ConfigProto12ByteSizeLongEv", &config_bytes},
    {DEVICE_LOOK_UP},
    {CXX_SERIALIZE},
    {0},
};
