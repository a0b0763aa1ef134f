/* `xlact run`. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "client/cli/commands.h"
#include "client/cli/run_summary.h"
#include "client/cli/transfer/saving.h"

enum {
    FLAG_RUN_NAME = FLAG_OWN,
    FLAG_SAVE,
};

static const struct flag flags[] = {
    {"name", FLAG_RUN_NAME, "NAME", "A name to find the run by, with --run"},
    {"save", FLAG_SAVE, "FILE", "Export the run as it ends: a store, or FILE.pftrace"},
    {"quiet", 'q', NULL, "End with a line only if something is wrong"},
    SOCKET_FLAG,
    {0},
};

static const struct usage usage = {
    "xlact run",
    "[OPTION]... -- COMMAND [ARGUMENT]...",
    "Records a command and its children as one run. Python programs need no change. Input, "
    "output,\n"
    "signals and exit status are the command's. With no daemon running, it starts a personal one.",
    "Example:\n  xlact run --name baseline -- python train.py",
    {flags},
    .stops_at_argument = true};

struct run {
    struct remote remote;
    struct job job;
    const char *save_path;
    bool quiet;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct run *run = context;
    if (flag == 'q')
        run->quiet = true;
    else if (flag == FLAG_SAVE)
        run->save_path = value;
    else
        *(flag == FLAG_SOCKET ? &run->remote.socket_path : &run->job.name) = value;
    if (flag == FLAG_RUN_NAME && strcasecmp(value, "last") == 0)
        return fail(error, -EINVAL, "'last' already means the newest run");
    if (flag == FLAG_SAVE && (!*value || strcmp(value, "-") == 0))
        return fail(error, -EINVAL, "name a file; the output is the command's");
    return 0;
}

static void say_not_saved(const char *path, const char *cause)
{
    struct error words;
    error_format(&words, "the run was not saved to %s: %s", path, cause);
    say(words.text);
}

static int write_run(const struct job *job, const char *path, struct error *error)
{
    static struct reading reading;
    reading_init_for_run(&reading, job->remote, job->id.text);
    reading.remote.patience_ms = REMOTE_PATIENCE_MS;
    reading.selection.query.run_name = (char *)(job->name ?: "");
    int r = saving_write(&reading, saving_format_of_path(path), path, error);
    *job->remote = reading.remote;
    return r;
}

/* `stored` is what job_run() returned. */
static void save(const struct run *run, int stored)
{
    struct error error;
    if (stored < 0)
        say_not_saved(run->save_path, "`xlact export` can, once its events are stored");
    else if (write_run(&run->job, run->save_path, &error) < 0)
        say_not_saved(run->save_path, error.text);
}

static int end_like(const struct job *job)
{
    int status = job->status;
    if (WIFEXITED(status))
        return job_exit_status(job);

    /* The core, if any, is the job's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return job_exit_status(job);
}

int command_run(int argc, char **argv)
{
    struct run run = {REMOTE_INIT, {&run.remote, .name = getenv("XLACT_RUN_NAME")}};
    run.job.command = argv + flags_parse(&usage, argc, argv, take_flag, &run);
    if (!*run.job.command)
        flags_refuse(&usage, "there is no command to run");
    if (recording_is_disabled() && run.save_path)
        say_not_saved(run.save_path, "XLACT_DISABLE is set");
    if (recording_is_disabled())
        job_execute(run.job.command);

    struct error words;
    int stored = job_run(&run.job, &words);
    int r = stored ?: run_summary(&run.job, &words);
    if (r != 0 || !run.quiet)
        say(words.text);
    if (run.save_path)
        save(&run, stored);
    remote_deinit(&run.remote);
    return end_like(&run.job);
}
