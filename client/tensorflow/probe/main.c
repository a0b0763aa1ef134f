/*
 * Tries hooks on a TensorFlow build, in processes whose crash costs nothing. It loads the build
 * once and forks for each hook, so that one which crashes or hangs fails no other.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/tensorflow/hooks.h"
#include "client/tensorflow/probe/checks.h"
#include "client/tensorflow/probe/protocol.h"

static struct verdict (*const checks[HOOKS])(void *library) = {
    [HOOK_LISTENER] = check_listener, [HOOK_PASSES] = check_passes,
    [HOOK_REGISTRY] = check_registry, [HOOK_JIT_LEVEL] = check_jit_level,
    [HOOK_REASONS] = check_reasons,   [HOOK_ATTEMPTS] = check_attempts,
    [HOOK_OWNERS] = check_owners,
};

static struct probe_report own_report = {.hook = HOOKS};

static bool send_report(struct probe_report report)
{
    return write(PROBE_REPORT_FD, &report, sizeof report) == sizeof report;
}

static void send_own_report(void)
{
    _exit(own_report.hook < HOOKS && !send_report(own_report));
}

/* The job's loader may have found a dependency where this one would not look. */
static void *load(char **paths, int count)
{
    for (int i = 0; i < count - 1; i++)
        if (!dlopen(basename(paths[i]), RTLD_LAZY | RTLD_NOLOAD))
            dlopen(paths[i], RTLD_LAZY);
    return dlopen(paths[count - 1], RTLD_LAZY);
}

__attribute__((noreturn)) static void try_hook(void *library, enum hook_id hook, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    own_report = (struct probe_report){hook, verdict_failure("it ends the process")};

    struct verdict verdict = symbols_resolve(hooks[hook].symbols, library);
    if (!*verdict.failure)
        verdict = symbols_divert(hooks[hook].symbols);
    own_report.verdict = *verdict.failure ? verdict : checks[hook](library);

    /* TensorFlow's exit handler calls the listeners once more. No other hook is called then. */
    if (hook != HOOK_LISTENER)
        send_own_report();
    exit(0);
}

/* A child that exits with 0 has sent its own report. */
static void report_crashes(const pid_t children[HOOKS])
{
    int status;
    for (pid_t pid; (pid = wait(&status)) > 0;)
        for (uint32_t hook = 0; hook < HOOKS; hook++)
            if (children[hook] == pid && status != 0)
                send_report((struct probe_report){hook, verdict_crash(status)});
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs(PROBE_NAME " is run by xlact, to check a TensorFlow build.\n", stderr);
        return 2;
    }
    /* A core pattern that is a pipe ignores the limit, but not the flag. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGCHLD, SIG_DFL);

    /* Registered before TensorFlow's exit handlers, it runs after them. */
    atexit(send_own_report);
    void *library = load(argv + 2, argc - 2);
    const char *load_error = library ? NULL : dlerror();

    unsigned long wanted = strtoul(argv[1], NULL, 10);
    pid_t self = getpid(), children[HOOKS] = {0};
    for (uint32_t hook = 0; hook < HOOKS; hook++) {
        if (!(wanted >> hook & 1))
            continue;
        if (library && (children[hook] = fork()) == 0)
            try_hook(library, hook, self);
        if (children[hook] <= 0)
            send_report((struct probe_report){
                hook, library ? verdict_failure("the self-check cannot fork: %m")
                              : verdict_failure("it does not load alone: %s", load_error)});
    }
    report_crashes(children);
    _exit(0);
}
