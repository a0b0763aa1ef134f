#include "client/tensorflow/probe/session.h"

#include <string.h>

#include "client/tensorflow/cxx.h"
#include "client/tensorflow/symbols.h"
#include "client/tensorflow/tensorflow.pb-c.h"

enum {
    CONFIG_MAX_BYTES = 64,
};

struct output {
    void *operation;
    int index;
};

static struct {
    void *(*new_status)(void);
    int (*code)(const void *status);
    const char *(*message)(const void *status);
    void *(*new_graph)(void);
    void *(*describe)(void *graph, const char *op, const char *name);
    void (*set_type)(void *description, const char *attribute, int type);
    void (*set_bool)(void *description, const char *attribute, unsigned char value);
    void (*add_input)(void *description, struct output input);
    void *(*finish)(void *description, void *status);
    void *(*new_options)(void);
    void (*set_config)(void *options, const void *bytes, size_t size, void *status);
    void *(*new_session)(void *graph, const void *options, void *status);
    void *(*new_tensor)(int type, const int64_t *dimensions, int rank, size_t size);
    void (*run)(void *session, const void *options, const struct output *inputs,
                void *const *input_values, int n_inputs, const struct output *outputs,
                void **output_values, int n_outputs, const void *targets, int n_targets,
                void *metadata, void *status);

    void *(*data)(const void *tensor);
    void *(*to_function)(const void *graph, const char *name, unsigned char with_hash, int n_ops,
                         const void *ops, int n_inputs, const struct output *inputs, int n_outputs,
                         const struct output *outputs, const void *output_names,
                         const void *options, const char *description, void *status);
    void (*copy_function)(void *graph, const void *function, const void *gradient, void *status);
    void (*add_inputs)(void *description, const struct output *inputs, int count);
    void (*set_types)(void *description, const char *attribute, const int *types, int count);
    void (*set_function)(void *description, const char *attribute, const char *name, size_t length);
} tf;

static struct symbol symbols[] = {
    {"TF_NewStatus", &tf.new_status},
    {"TF_GetCode", &tf.code},
    {"TF_Message", &tf.message},
    {"TF_NewGraph", &tf.new_graph},
    {"TF_NewOperation", &tf.describe},
    {"TF_SetAttrType", &tf.set_type},
    {"TF_SetAttrBool", &tf.set_bool},
    {"TF_AddInput", &tf.add_input},
    {"TF_FinishOperation", &tf.finish},
    {"TF_NewSessionOptions", &tf.new_options},
    {"TF_SetConfig", &tf.set_config},
    {"TF_NewSession", &tf.new_session},
    {"TF_AllocateTensor", &tf.new_tensor},
    {"TF_SessionRun", &tf.run},
    {0},
};

static struct symbol reshape_symbols[] = {
    {"TF_TensorData", &tf.data},
    {"TF_GraphToFunction", &tf.to_function},
    {"TF_GraphCopyFunction", &tf.copy_function},
    {"TF_AddInputList", &tf.add_inputs},
    {"TF_SetAttrTypeList", &tf.set_types},
    {"TF_SetAttrFuncName", &tf.set_function},
    {0},
};

static struct verdict verdict_of(const void *status)
{
    return tf.code(status) ? verdict_failure("it cannot run a graph: %.160s", tf.message(status))
                           : (struct verdict){0};
}

/* Like the functions below, it does nothing once the status is a failure. */
static struct output apply(void *graph, const char *op, struct output input, bool compile,
                           void *status)
{
    if (tf.code(status))
        return input;
    void *description = tf.describe(graph, op, op);
    if (input.operation)
        tf.add_input(description, input);
    else
        tf.set_type(description, "dtype", TYPE_FLOAT);
    if (compile)
        tf.set_bool(description, "_XlaCompile", true);
    return (struct output){tf.finish(description, status)};
}

/* Grappler and a thread for each core would only make the check slower. */
static void *open_session(void *graph, struct session_settings settings, void *status)
{
    Tf__Config__Optimizer optimizer = TF__CONFIG__OPTIMIZER__INIT;
    optimizer.global_jit_level = settings.jit_level;
    optimizer.cpu_global_jit = settings.cpu_global_jit;
    Tf__Config__Rewriter rewriter = TF__CONFIG__REWRITER__INIT;
    rewriter.disable_meta_optimizer = true;
    Tf__Config__Graph graph_options = TF__CONFIG__GRAPH__INIT;
    graph_options.optimizer = &optimizer;
    graph_options.rewriter = &rewriter;
    Tf__Config config = TF__CONFIG__INIT;
    config.intra_op_threads = 1;
    config.inter_op_threads = -1; /* the caller's own */
    config.graph = &graph_options;

    uint8_t bytes[CONFIG_MAX_BYTES];
    void *options = tf.new_options();
    if (!tf.code(status))
        tf.set_config(options, bytes, tf__config__pack(&config, bytes), status);
    return tf.code(status) ? NULL : tf.new_session(graph, options, status);
}

/* Frees nothing, since the process is about to end. */
struct verdict session_run(void *library, struct session_settings settings)
{
    struct verdict verdict = symbols_resolve(symbols, library);
    if (*verdict.failure)
        return verdict;

    void *status = tf.new_status(), *graph = tf.new_graph();
    struct output x = apply(graph, "Placeholder", (struct output){0}, false, status);
    struct output tanh = apply(graph, "Tanh", x, settings.compile, status);
    struct output text = apply(graph, "AsString", tanh, false, status);
    void *session = open_session(graph, settings, status);
    void *input = tf.new_tensor(TYPE_FLOAT, NULL, 0, sizeof(float)), *output;
    if (!tf.code(status))
        tf.run(session, NULL, &x, &input, 1, &text, &output, 1, NULL, 0, NULL, status);
    return verdict_of(status);
}

static void add_placeholders(void *graph, struct output inputs[2], void *status)
{
    for (size_t i = 0; i < 2 && !tf.code(status); i++) {
        void *description = tf.describe(graph, "Placeholder", i ? "sizes" : "matrix");
        tf.set_type(description, "dtype", i ? TYPE_INT32 : TYPE_FLOAT);
        inputs[i] = (struct output){tf.finish(description, status)};
    }
}

static struct output add_reshape(void *graph, struct output inputs[2], void *status)
{
    add_placeholders(graph, inputs, status);
    if (tf.code(status))
        return (struct output){0};
    void *description = tf.describe(graph, "Reshape", "result");
    tf.add_input(description, inputs[0]);
    tf.add_input(description, inputs[1]);
    tf.set_bool(description, "_XlaCompile", true);
    return (struct output){tf.finish(description, status)};
}

static struct output add_call(void *graph, struct output inputs[2], void *status)
{
    void *body = tf.new_graph(), *function = NULL;
    struct output result = add_reshape(body, inputs, status);
    if (!tf.code(status))
        function = tf.to_function(body, RESHAPE_FUNCTION, false, -1, NULL, 2, inputs, 1, &result,
                                  NULL, NULL, NULL, status);
    if (!tf.code(status))
        tf.copy_function(graph, function, NULL, status);
    add_placeholders(graph, inputs, status);
    if (tf.code(status))
        return result;
    void *description = tf.describe(graph, "PartitionedCall", "call");
    tf.add_inputs(description, inputs, 2);
    tf.set_types(description, "Tout", (int[]){TYPE_FLOAT}, 1);
    tf.set_function(description, "f", RESHAPE_FUNCTION, strlen(RESHAPE_FUNCTION));
    return (struct output){tf.finish(description, status)};
}

struct verdict session_reshape(void *library, struct reshape reshape)
{
    struct verdict verdict = symbols_resolve(symbols, library);
    if (!*verdict.failure)
        verdict = symbols_resolve(reshape_symbols, library);
    if (*verdict.failure)
        return verdict;

    void *status = tf.new_status(), *graph = tf.new_graph(), *output;
    struct output inputs[2] = {0};
    struct output result = (reshape.in_function ? add_call : add_reshape)(graph, inputs, status);
    void *session = open_session(graph, (struct session_settings){0}, status);
    const int32_t sizes[] = {reshape.rows, -1};
    void *values[] = {tf.new_tensor(TYPE_FLOAT, (int64_t[]){2, 3}, 2, 6 * sizeof(float)),
                      tf.new_tensor(TYPE_INT32, (int64_t[]){2}, 1, sizeof sizes)};
    memcpy(tf.data(values[1]), sizes, sizeof sizes);
    if (!tf.code(status))
        tf.run(session, NULL, inputs, values, 2, &result, &output, 1, NULL, 0, NULL, status);
    return verdict_of(status);
}
