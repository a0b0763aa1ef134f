#include "client/tensorflow/compilations.h"

#include <stdio.h>
#include <string.h>

#include "client/tensorflow/names.h"
#include "client/tensorflow/traces.h"

enum {
    NUMBERED_PATH_BYTES = 32,
    ERROR_BYTES = 1024,
};

/* What a compilation is of. */
struct subject {
    const struct trace *trace; /* or NULL */
    struct name name;
    bool is_eager;
};

static void subject_init(struct subject *subject, const char *function)
{
    subject->trace = trace_find(function);
    subject->is_eager = name_of_eager_op(&subject->name, function);
    if (subject->trace && *subject->trace->name)
        snprintf(subject->name.text, sizeof subject->name.text, "%s", subject->trace->name);
    else if (!subject->is_eager)
        name_of_function(&subject->name, function);
}

static void subject_deinit_at(struct subject *subject)
{
    trace_release_at(&subject->trace);
}

void compilation_broadcast_start(const struct attempt *attempt)
{
    AUTO(subject_deinit) struct subject subject;
    subject_init(&subject, attempt->function);
    xlact_broadcast_compilation_start(&(struct xlact_compilation_start){
        subject.name.text, subject.trace ? subject.trace->site : NULL});
}

/*
 * Puts each input in the place of its argument. One that is none of the user's is added only if it
 * can change without a retrace, which keeps a model's weights out.
 */
static void add_inputs(struct xlact_signature *signature, struct xlact_argument *arguments,
                       char *paths, const struct trace *trace, const struct attempt *attempt)
{
    size_t n_own = signature->arguments_length;
    for (size_t i = 0; i < attempt->n_inputs; i++) {
        const struct input *input = &attempt->inputs[i];
        char *path = paths + i * NUMBERED_PATH_BYTES;
        snprintf(path, NUMBERED_PATH_BYTES, "<input %zu>", i);
        struct trace_input traced =
            trace ? trace->inputs[i] : (struct trace_input){NULL, path, -1, true};

        struct xlact_argument *argument;
        if ((size_t)traced.argument < n_own) {
            argument = &arguments[traced.argument];
        } else if (traced.is_open || *input->value) {
            argument = &arguments[signature->arguments_length++];
            *argument = (struct xlact_argument){traced.path, input->dtype};
        } else {
            continue;
        }
        argument->shape = input->shape;
        argument->rank = input->rank;
        if (*input->value)
            argument->value = input->value;
    }
    for (size_t i = 0; i < signature->arguments_length; i++)
        if (*arguments[i].dtype)
            arguments[i].placement = attempt->device;
}

/* Why the signature must not be compared with others, or NULL. */
static const char *find_flaw(const struct subject *subject, const struct attempt *attempt,
                             const char *function)
{
    const struct trace *trace = subject->trace;
    if (!trace && !subject->is_eager && !traces_are_complete() && name_is_traced(function))
        return "its trace was not seen";
    if (trace && trace->is_hollow)
        return "its arguments could not be read";
    if (trace && attempt && trace->n_inputs != attempt->n_inputs)
        return "its inputs are not those of its trace";
    if (attempt && !*attempt->device)
        return "its device is not known";
    return NULL;
}

static void list_phases(struct xlact_outcome *outcome, struct xlact_phase phases[3],
                        const struct trace *trace, const struct attempt *attempt)
{
    const struct xlact_phase all[] = {
        {"trace", trace ? trace_take_duration_us(trace) : 0},
        {"lowering", attempt ? attempt->lowering_us : 0},
        {"backend", attempt ? attempt->backend_us : 0},
    };
    outcome->phases = phases;
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        if (all[i].duration_us > 0)
            phases[outcome->phases_length++] = all[i];
}

static void broadcast(struct xlact_compilation event, const struct attempt *attempt,
                      const char *error)
{
    AUTO(subject_deinit) struct subject subject;
    subject_init(&subject, event.cluster_name);
    const struct trace *trace = subject.trace;
    event.name = subject.name.text;
    event.site = trace ? trace->site : NULL;
    event.eager = subject.is_eager || (attempt && !attempt->function);
    if (!trace && !attempt) {
        xlact_broadcast_compilation(&event);
        return;
    }

    struct xlact_signature signature = trace ? trace->signature : (struct xlact_signature){0};
    size_t n_own = signature.arguments_length, n_inputs = attempt ? attempt->n_inputs : 0;
    AUTO(free) struct xlact_argument *arguments = calloc(n_own + n_inputs + 1, sizeof *arguments);
    AUTO(free) char *paths = calloc(n_inputs + 1, NUMBERED_PATH_BYTES);
    event.detail =
        arguments && paths ? find_flaw(&subject, attempt, event.cluster_name) : "memory was short";
    if (event.detail) {
        event.cause = XLACT_CAUSE_UNKNOWN;
    } else if (attempt) {
        for (size_t i = 0; i < n_own; i++)
            arguments[i] = signature.arguments[i];
        signature.arguments = arguments;
        add_inputs(&signature, arguments, paths, trace, attempt);
    }
    /* Without a trace, only TensorFlow's name tells functions of one name apart. */
    if (!trace && !event.detail && !event.eager)
        signature.definition = event.cluster_name;

    struct xlact_phase phases[3];
    struct xlact_outcome outcome = {error};
    list_phases(&outcome, phases, trace, attempt);
    event.signature = &signature;
    event.outcome = &outcome;
    event.compile_count = 0;
    xlact_broadcast_compilation(&event);
}

/* Further lines hold the stack, and a node's attributes can show a constant's contents. */
void compilation_broadcast_failure(const struct attempt *attempt, const char *error)
{
    char brief[ERROR_BYTES];
    error += strspn(error, "\n");
    snprintf(brief, sizeof brief, "%.*s", (int)strcspn(error, "\n"), error);
    char *contents = strstr(brief, " values:");
    if (contents)
        *contents = '\0';
    struct xlact_compilation event = {
        .cluster_name = attempt->function,
        .compile_time_us = attempt->lowering_us + attempt->backend_us,
    };
    broadcast(event, attempt, *brief ? brief : "it failed without a message");
}

void compilation_broadcast_success(struct xlact_compilation event)
{
    AUTO(attempt_free) struct attempt *attempt = attempt_take();
    broadcast(event, attempt, NULL);
}
