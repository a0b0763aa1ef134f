/*
 * `xlact run`. The job comes first: whatever is wrong with the daemon, the job runs, and its
 * streams, signals and exit status are its own. This process connects as a producer with no events,
 * which makes the run known even if nothing attaches, and keeps a personal daemon from leaving.
 */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/identifier.h"
#include "client/cli/commands.h"
#include "client/cli/delivery.h"
#include "client/cli/run_summary.h"
#include "proto/identity.h"

enum {
    FLAG_RUN_NAME = FLAG_OWN,
    PATIENCE_BEFORE_MS = 100,
    PATIENCE_AFTER_MS = 750,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
};

static const struct flag flags[] = {
    {"name", FLAG_RUN_NAME, "NAME", "A name to find the run by, with --run"},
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
    char **command;
    const char *name;
    bool quiet;
    struct run_id id;
    uint64_t producer_id;
    int64_t started_ns;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct run *run = context;
    if (flag == 'q')
        run->quiet = true;
    else
        *(flag == FLAG_SOCKET ? &run->remote.socket_path : &run->name) = value;
    if (flag == FLAG_RUN_NAME && strcasecmp(value, "last") == 0)
        return fail(error, -EINVAL, "'last' already means the newest run");
    return 0;
}

static int announce(struct run *run, struct error *error)
{
    Wire__Process process = WIRE__PROCESS__INIT;
    process.program = frame_text("xlact", NAME_MAX_BYTES);
    process.run = frame_text(run->id.text, NAME_MAX_BYTES);
    process.run_name = frame_text(run->name, NAME_MAX_BYTES);
    Wire__Producer producer = WIRE__PRODUCER__INIT;
    producer.id = run->producer_id;
    producer.started_ns = (uint64_t)run->started_ns;
    producer.process = &process;
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.role_case = WIRE__HELLO__ROLE_PRODUCER;
    hello.producer = &producer;
    return remote_ask(&run->remote, &hello, error);
}

static int say_goodbye(struct run *run, struct error *error)
{
    uint8_t frame[16];
    const uint8_t *end = frame_put(frame, WIRE__FRAME__BODY_GOODBYE, &frame_empty.base);
    return remote_send(&run->remote, (struct bytes){frame, (size_t)(end - frame)}, error);
}

static void prepare_environment(const struct run *run)
{
    setenv("XLACT_RUN", run->id.text, true);
    if (run->name)
        setenv("XLACT_RUN_NAME", run->name, true);
    if (run->remote.found)
        setenv("XLACT_SOCKET", run->remote.endpoint.address.sun_path, true);

    struct path boot;
    const char *others = getenv("PYTHONPATH") ?: "";
    char *joined;
    if (path_beside_executable(&boot, XLACT_PYTHON_FROM_BIN "/xlact/_boot") == 0 &&
        asprintf(&joined, "PYTHONPATH=%s%s%s", boot.text, *others ? ":" : "", others) > 0)
        putenv(joined);
}

static _Noreturn void execute(char **command)
{
    execvp(command[0], command);
    struct error error;
    int r = fail(&error, errno, "cannot run '%.200s': %s", command[0], strerror(errno));
    say(error.text);
    _exit(r == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* A terminal signals the whole process group, but for a hang-up, which goes to the leader. */
static bool job_lacks(const siginfo_t *info, pid_t job)
{
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    return info->si_signo != SIGCHLD && info->si_pid != job;
}

/* Returns the job's wait status. The signals stay blocked, so that none can replace it. */
static int supervise(const struct run *run)
{
    static const int numbers[] = {SIGCHLD, SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGWINCH, SIGPIPE, SIGABRT};
    sigset_t watched, original;
    sigemptyset(&watched);
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, &original);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);

    pid_t job = fork();
    if (job <= 0) {
        /* Where there can be no second process, the job takes this one. */
        prepare_environment(run);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &original, NULL);
        execute(run->command);
    }

    int status;
    while (waitpid(job, &status, WNOHANG) != job) {
        siginfo_t info;
        if (sigwaitinfo(&watched, &info) > 0 && job_lacks(&info, job))
            kill(job, info.si_signo);
    }
    return status;
}

static int conclude(struct run *run, int64_t elapsed_us, struct error *words)
{
    struct remote *remote = &run->remote;
    remote->patience_ms = PATIENCE_AFTER_MS;
    int r = remote->fd >= 0 ? say_goodbye(run, words) : -ENOTCONN;
    if (r < 0)
        r = announce(run, words) ?: say_goodbye(run, words);
    r = r ?: delivery_make(remote, words) ?: remote_sync(remote, words);
    if (r < 0)
        return fail(words, r, "the run's events are not stored yet: %s", words->text);
    if (run->quiet)
        return 0;
    return run_summary(remote, run->id.text, run->started_ns / NS_PER_US, elapsed_us, words);
}

static int end_like(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);

    /* The core, if any, is the job's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return EXIT_SIGNALLED + WTERMSIG(status);
}

int command_run(int argc, char **argv)
{
    struct run run = {REMOTE_INIT, .name = getenv("XLACT_RUN_NAME"), .started_ns = realtime_ns()};
    run.command = argv + flags_parse(&usage, argc, argv, take_flag, &run);
    if (!*run.command)
        flags_refuse(&usage, "there is no command to run");
    if (recording_is_disabled())
        execute(run.command);

    /* A daemon that cannot be reached now is tried again, and spoken of, at the end. */
    struct error words;
    run.id = run_id_find(identifier_new());
    run.producer_id = identifier_new();
    run.remote.patience_ms = PATIENCE_BEFORE_MS;
    announce(&run, &words);

    int64_t start_ns = monotonic_ns();
    int status = supervise(&run);
    if (conclude(&run, (monotonic_ns() - start_ns) / NS_PER_US, &words) < 0 || !run.quiet)
        say(words.text);
    remote_deinit(&run.remote);
    return end_like(status);
}
