#include "client/cli/study/advice.h"

#include <string.h>

#include "base/cleanup.h"

#define JAX_CONTROL_FLOW                                                                         \
    "Control flow outside jax.jit compiles for each new body. Define the body once, or jit the " \
    "caller."

/* The first that fits is given. A NULL framework fits all, and a sign must be in the evidence. */
static const struct {
    const char *trouble, *framework, *advice, *sign;
} table[] = {
    {"shape", NULL, "It is captured, or computed inside the graph. Give it a fixed size there.",
     "`<"},
    {"shape", "jax",
     "JAX compiles for every shape. Pad to a few sizes before the call (numpy.pad, since "
     "jax.numpy.pad compiles too) and mask the padding; drop or pad a short last batch."},
    {"shape", "tensorflow",
     "XLA compiles for every shape, even under an input_signature with None. Pad to a few sizes "
     "(Dataset.padded_batch, bucket_by_sequence_length) and mask the padding; for a short last "
     "batch, give drop_remainder=True."},
    {"shape", "torch",
     "Mark the axis with torch._dynamo.mark_dynamic(tensor, axis) before the first call, or "
     "compile with dynamic=True; if it must stay static, pad to a few sizes. A size of 0 or 1 "
     "always compiles apart."},
    {"shape", NULL, "Pad to a few fixed sizes, and mask the padding."},

    {"dtype", "jax",
     "A Python number is weakly typed and an array is not, so "
     "start a carried value as an array: jnp.asarray(0.0, jnp.float32).",
     "weak "},
    {"dtype", "tensorflow",
     "Cast it with tf.cast before the call, or fix its dtype with an input_signature."},
    {"dtype", "torch", "Convert it with .to(dtype) before the call."},
    {"dtype", NULL, "Convert it to one type before the call."},

    {"value", NULL,
     "It is compared by identity. Make it once, or give its class __eq__ and __hash__.", " at 0x"},
    {"value", "tensorflow", "A new Python object is a new trace. Make it once, outside the loop.",
     ": <"},
    {"value", "jax",
     "It is static, so each value is a program of its own. Take it out of static_argnums and "
     "static_argnames, so that it is traced; if it sets a shape, round it to a few values."},
    {"value", "tensorflow",
     "Each Python value, and each tensor that XLA needs as a constant, is a program of its own. "
     "Pass a number as tf.constant(value); if it sets a shape, round it to a few values."},
    {"value", "torch", "One compilation for training and one for evaluation are normal.",
     ".training`"},
    {"value", "torch",
     "Dynamo takes a Python value for a constant. Pass it as a tensor (for an optimizer, "
     "lr=torch.tensor(...)), keep it in a buffer, or use it outside the compiled function."},
    {"value", NULL, "Pass it as data, so that it is no constant of the compiled code."},

    {"structure", "jax", "Pass each argument in the same way every time: by place, or by name.",
     "`keyword arguments`"},
    {"structure", NULL,
     "A static field holds a new object, such as an optimizer or a function. Make that once, and "
     "keep it.",
     " at 0x"},
    {"structure", NULL,
     "Pass the same containers, with the same keys and lengths, on every call: stack a list into "
     "one array, and give a filler in place of None or a missing key."},

    {"placement", "jax",
     "Put it in the same place for every call: jax.device_put(x, sharding) before the first, with "
     "the sharding that the function returns."},
    {"placement", "tensorflow",
     "Each device compiles its own copy. One for each replica is normal."},
    {"placement", NULL, "Move it to the same device before every call."},

    {"config", "jax",
     "Each transformation of a jitted function compiles apart. Put jax.jit outermost: "
     "jax.jit(jax.grad(f)).",
     "`transformation`"},
    {"config", "jax", "Set it once, before the first call, and call the function under it always."},
    {"config", "torch", "Make the backend once, and keep it.", "`backend`"},
    {"config", "torch",
     "One compilation for training and one for evaluation are normal. For more, call it under the "
     "same grad mode, autocast and defaults every time."},
    {"config", NULL, "Set it once, before the first call."},

    {"new_function", "jax", JAX_CONTROL_FLOW, "jit_scan"},
    {"new_function", "jax", JAX_CONTROL_FLOW, "jit_while"},
    {"new_function", "jax", JAX_CONTROL_FLOW, "jit_cond"},
    {"new_function", "jax",
     "The cache goes by the function object, and a lambda, closure or partial is a new one each "
     "time. Make it and its jax.jit once, outside the loop, and pass what varies as arguments."},
    {"new_function", "tensorflow",
     "Each tf.function has a cache of its own, as has each instance of its class, and "
     "model.compile() makes a new one. Make it once, outside the loop."},
    {"new_function", NULL, "Make the compiled function once, outside the loop, and keep it."},

    {"guard", "torch", "Give it the same layout every time, with .contiguous().", "stride"},
    {"guard", "torch",
     "Keep what the guard tests the same between calls, or move the code that reads it out of the "
     "compiled function. TORCH_LOGS=guards shows the line that it comes from."},

    {"unknown", "jax",
     "If the signature was the same, look for jax.clear_caches(), or a function that is lowered "
     "and compiled by hand more than once."},
    {"unknown", "", "Give the compilation a `signature` (<xlact.h>), and xlact says what changed."},

    {"eager", NULL,
     "Outside a compiled function each op compiles for every new shape. Put that code in one, or "
     "prepare batches with NumPy."},
    {"cache_miss", NULL,
     "Keep what differs the same from run to run, or lift what kept the entry from being written."},
    {"straggler", NULL,
     "Give every rank the same shapes and the same work, or have it compile this during warm-up.",
     "unshared"},
    {"straggler", NULL, "Check that its host reads the same cache as the others.", "missed_cache"},
    {"straggler", NULL,
     "Compiling is work for the CPU: look on its host for other load, fewer cores or swapping."},
    {"shared_cache", "jax",
     "Set JAX_COMPILATION_CACHE_DIR to a directory that outlasts the launch and that every host "
     "reads, on a shared file system or in gs://. Only process 0 writes to it, and only what took "
     "longer than JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS (1). Tracing is not saved."},
    {"shared_cache", "torch",
     "Inductor's cache is in each host's /tmp. Set TORCHINDUCTOR_CACHE_DIR to a directory that "
     "outlasts the launch and that every host reads, or use Redis with "
     "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE=1. Dynamo's tracing is not saved."},
    {"shared_cache", "tensorflow",
     "Add --tf_xla_persistent_cache_directory=DIR to TF_XLA_FLAGS, with a directory that outlasts "
     "the launch and that every host reads. Tracing is not saved."},
    {"shared_cache", NULL,
     "Keep the compiler's cache where it outlasts the launch and every host reads it."},
    {"unfinished", NULL,
     "If it ran out of memory or time, make the program smaller: a Python loop is unrolled into "
     "it, "
     "and a scan or a while loop is not."},

    {"RECOMPILE_STORM", "tensorflow",
     "A tf.function is traced for each new shape, Python value and object. Give it an "
     "input_signature or reduce_retracing=True, pass numbers as tensors, and make it once.",
     " traces took "},
    {"GRAPH_BREAK", NULL,
     "Code runs eagerly between the two graphs. Rewrite the line with tensor operations "
     "(torch.where, "
     "torch.cond), or move it out of the compiled function; fullgraph=True makes each break an "
     "error."},
    {"RECOMPILE_LIMIT", NULL,
     "Calls that fit no compiled version now run eagerly. Remove the cause, which `xlact why` "
     "gives, "
     "or raise torch._dynamo.config.recompile_limit."},
    {"MEGAMORPHIC_FUNCTION", NULL,
     "TensorFlow has given up compiling it, and runs it uncompiled. Remove the cause, which "
     "`xlact why` gives."},
    {"UNIMPLEMENTED_OPERATION", NULL,
     "The whole cluster runs uncompiled. Replace the op, or keep it out of the cluster with "
     "tf.xla.experimental.jit_scope(False)."},
    {"SLOW_OPERATION", NULL,
     "XLA's version of the op is slow, so it was left out of its cluster. Use another op if this "
     "one splits a hot cluster."},
    {"INACCURATE_OPERATION", NULL,
     "XLA's version of the op is less accurate, so it was left out of its cluster. Use another op "
     "if this one splits a hot cluster."},
    {"SLOW_IMAGE_RESIZE_DIMENSIONS", NULL,
     "Resize outside the compiled function, or to sizes that have a large common divisor."},
};

const char *advice_for(const char *framework, const char *trouble, const char *evidence)
{
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++)
        if (strcmp(table[i].trouble, trouble) == 0 && strstr(evidence, table[i].sign ?: "") &&
            (!table[i].framework || strcmp(table[i].framework, framework) == 0))
            return table[i].advice;
    return NULL;
}
