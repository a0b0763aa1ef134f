#include "client/lib/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/identifier.h"

static struct settings settings;
static uint64_t run_random;

/* Drawn at load, so that a child forked before the first broadcast is still in its parent's run. */
__attribute__((constructor)) static void draw_run(void)
{
    run_random = identifier_new();
}

static void copy_name(char name[static NAME_BUFFER_BYTES], const char *text)
{
    if (text)
        strncpy(name, text, NAME_BUFFER_BYTES - 1);
}

/* The only part of the environment that is ever recorded. */
static void read_compiler_flags(void)
{
    static const char *const allowed[] = {"TF_XLA_FLAGS", "XLA_FLAGS"};
    for (size_t i = 0; i < ARRAY_LENGTH(allowed); i++) {
        const char *value = secure_getenv(allowed[i]);
        size_t used = strlen(settings.flags);
        if (value && *value)
            snprintf(settings.flags + used, sizeof settings.flags - used, "%s%s=%s",
                     used ? "\n" : "", allowed[i], value);
    }
}

static void read_environment(void)
{
    int host_errno = errno;
    settings.n_endpoints = endpoint_candidates(NULL, settings.endpoints);
    settings.disabled = recording_is_disabled();
    if (settings.n_endpoints > 0 && settings.endpoints[0].named)
        settings.expected = &settings.endpoints[0];
    dirs_state(&settings.state_directory);
    endpoint_signpost(&settings.signpost);

    settings.run = run_id_find(run_random ?: identifier_new());
    copy_name(settings.run_name, run_name_find(&settings.run));
    copy_name(settings.program, program_invocation_short_name);
    settings.rank_plus_one = (uint32_t)(rank_find() + 1);
    read_compiler_flags();
    errno = host_errno;
}

struct settings *settings_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &settings;
}

void settings_describe(struct settings *to, const struct xlact_process *process)
{
    copy_name(to->program, process->program);
    copy_name(to->framework, process->framework);
    copy_name(to->framework_version, process->framework_version);
    int64_t rank = rank_parse(process->rank);
    if (rank >= 0)
        to->rank_plus_one = (uint32_t)rank + 1;
}

Wire__Process settings_process(const struct settings *from)
{
    Wire__Process process = WIRE__PROCESS__INIT;
    process.program = frame_text(from->program, NAME_MAX_BYTES);
    process.run = frame_text(from->run.text, NAME_MAX_BYTES);
    process.run_name = frame_text(from->run_name, NAME_MAX_BYTES);
    process.framework = frame_text(from->framework, NAME_MAX_BYTES);
    process.framework_version = frame_text(from->framework_version, NAME_MAX_BYTES);
    process.flags = frame_text(from->flags, ANNOTATION_MAX_BYTES);
    process.rank_plus_one = from->rank_plus_one;
    return process;
}
