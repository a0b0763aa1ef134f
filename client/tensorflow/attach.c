#include "client/tensorflow/attach.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/tensorflow/callers.h"
#include "client/tensorflow/compilations.h"
#include "client/tensorflow/convert.h"
#include "client/tensorflow/once.h"
#include "client/tensorflow/passes.h"
#include "client/tensorflow/self_check.h"
#include "client/tensorflow/traces.h"

#define SKIP_VARIABLE "XLACT_TENSORFLOW_SKIP"

static void *(*python_thread)(void);
static struct verdict verdicts[HOOKS];
static char errors[HOOKS][2 * sizeof verdicts->failure]; /* empty for a hook that is attached */
static _Atomic bool is_attached;

static void announce_hooks(void)
{
    static struct once once;
    if (!is_attached || !once_claim(&once))
        return;
    for (size_t hook = 0; hook < HOOKS; hook++)
        xlact_broadcast_hook(
            &(struct xlact_hook_event){hooks[hook].name, *errors[hook] ? errors[hook] : NULL});
}

/* A Python thread speaks for itself, even when it has no annotation and another thread has one. */
static size_t adopt_annotation(void)
{
    return python_thread() || *xlact_annotation_get() ? SIZE_MAX : callers_adopt();
}

/* A forked child announces the hooks with its first graph. */
static void receive(struct listener *listener, enum message_kind kind, const uint8_t *bytes,
                    size_t size)
{
    if (kind == MESSAGE_CLUSTERING)
        announce_hooks();
    size_t mark = adopt_annotation();
    convert_and_broadcast(kind, bytes, size);
    xlact_annotation_pop(mark);
}

void deliver_pass(const struct xlact_pass_event *pass)
{
    size_t mark = adopt_annotation();
    xlact_broadcast_pass(pass);
    xlact_annotation_pop(mark);
}

void deliver_start(const struct attempt *attempt)
{
    size_t mark = adopt_annotation();
    compilation_broadcast_start(attempt);
    xlact_annotation_pop(mark);
}

void deliver_failure(const struct attempt *attempt, const char *error)
{
    size_t mark = adopt_annotation();
    compilation_broadcast_failure(attempt, error);
    xlact_annotation_pop(mark);
}

void deliver_cluster(const struct owned_cluster *cluster)
{
    traces_add_cluster(cluster);
}

void deliver_registry(const struct xlact_registry_event *registry)
{
    xlact_broadcast_registry(registry);
}

void deliver_jit_level(const struct xlact_jit_level_event *level)
{
    announce_hooks();
    xlact_broadcast_jit_level(level);
}

static bool is_skipped(enum hook_id hook)
{
    const char *name = hooks[hook].name;
    for (const char *word = getenv(SKIP_VARIABLE) ?: ""; *word; word += strspn(word, ", ")) {
        size_t length = strcspn(word, ", ");
        if (length == strlen(name) && memcmp(word, name, length) == 0)
            return true;
        word += length;
    }
    return false;
}

static void check(int timeout_ms)
{
    struct libraries libraries;
    int r = libraries_find(&libraries);
    for (size_t hook = 0; hook < HOOKS; hook++)
        if (is_skipped(hook))
            verdicts[hook] = verdict_failure(SKIP_VARIABLE " names it");
        else if (r < 0)
            verdicts[hook] = verdict_failure(r == -ENOENT ? "it has loaded no libtensorflow_cc"
                                                          : "it needs too many libraries");
        else
            verdicts[hook] = symbols_resolve(hooks[hook].symbols, libraries.handle);
    self_check(&libraries, timeout_ms, verdicts);
}

static void install(enum hook_id hook)
{
    static struct listener listener = {.receive = receive};
    struct verdict *verdict = &verdicts[hook];
    if (hook == HOOK_LISTENER) {
        listener.ok = verdict->learned;
        listener_register(&listener);
    } else if (hook == HOOK_PASSES) {
        passes_metadata_offset = verdict->learned;
    } else if (hook == HOOK_ATTEMPTS) {
        attempts_layout.word = verdict->learned;
    }
    *verdict = symbols_divert(hooks[hook].symbols);
}

static void attach(enum hook_id hook)
{
    char *error = errors[hook];
    const char *failure = verdicts[hook].failure;
    if (is_skipped(hook))
        snprintf(error, sizeof *errors, "%s; take it out of there to turn it on", failure);
    else if (!*failure && hooks[hook].needs_listener && *errors[HOOK_LISTENER])
        snprintf(error, sizeof *errors, "its facts travel with the listener's; mend that hook");
    else if (!*failure)
        install(hook);

    if (*failure && !*error)
        snprintf(error, sizeof *errors,
                 "this TensorFlow build is not supported: %s. Try another version of TensorFlow "
                 "or of xlact, or set " SKIP_VARIABLE "=%s to save the check",
                 failure, hooks[hook].name);
}

const char *xlact_tensorflow_attach(void *(*interpreter_thread)(void), int timeout_ms)
{
    if (!python_thread) {
        python_thread = interpreter_thread;
        callers_init();
        traces_init();
        check(timeout_ms);
        for (size_t hook = 0; hook < HOOKS; hook++)
            attach(hook);
        is_attached = true;
        announce_hooks();
    }
    const char *failure = verdicts[HOOK_LISTENER].failure;
    return *failure && !is_skipped(HOOK_LISTENER) ? failure : NULL;
}
