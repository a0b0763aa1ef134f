#include "client/cli/common/jit_level.h"

#include <string.h>

const char *jit_level_hindrance(const struct event_view *event)
{
    bool tensorflow = strcmp(event_text(event, FIELD_FRAMEWORK), "tensorflow") == 0;
    bool general = event_number(event, FIELD_GENERAL_JIT_LEVEL) > 0;
    bool single_gpu = event_number(event, FIELD_SINGLE_GPU_JIT_LEVEL) > 0;

    if (event_number(event, FIELD_CPU_NEEDS_OPT_IN) && !tensorflow)
        return "auto-clustering is off on this CPU: switch it on in the compiler's options";
    if (event_number(event, FIELD_CPU_NEEDS_OPT_IN))
        return general
                   ? "auto-clustering is off on this CPU: add --tf_xla_cpu_global_jit to "
                     "TF_XLA_FLAGS"
                   : "auto-clustering is off on this CPU: set TF_XLA_FLAGS=\"--tf_xla_auto_jit=2 "
                     "--tf_xla_cpu_global_jit\", or use jit_compile=True";
    if (general)
        return NULL;
    if (single_gpu)
        return tensorflow ? "auto-clustering is on only for graphs on a single GPU: set "
                            "--tf_xla_auto_jit=2 in TF_XLA_FLAGS"
                          : "auto-clustering is on only for graphs on a single GPU: raise the "
                            "general JIT level";
    return tensorflow ? "auto-clustering is off: add --tf_xla_auto_jit=2 to TF_XLA_FLAGS, or use "
                        "jit_compile=True"
                      : "auto-clustering is off: raise the compiler's JIT level";
}

const char *jit_level_name(const struct event_view *event, enum field_id field)
{
    return field_choice(field, event_number(event, field)) ?: "unknown";
}
