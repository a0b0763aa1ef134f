#include "client/tensorflow/probe/session.h"

#include "client/tensorflow/symbols.h"
#include "client/tensorflow/tensorflow.pb-c.h"

enum {
    TYPE_FLOAT = 1,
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
    config.intra_op_threads = config.inter_op_threads = 1;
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
    return tf.code(status) ? verdict_failure("it cannot run a graph: %.160s", tf.message(status))
                           : verdict;
}
