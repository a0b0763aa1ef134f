/*
 * This process connects as a producer with no events, which makes the run known even if nothing
 * attaches, and keeps a personal daemon from leaving.
 */
#include "client/cli/job.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "base/identifier.h"
#include "client/cli/common/command.h"
#include "client/cli/signals.h"
#include "client/cli/source/delivery.h"

enum {
    PATIENCE_BEFORE_MS = 100,
    PATIENCE_AFTER_MS = 750,
    START_MS = 1000, /* for a personal daemon */
    START_DURING_MS = 100,
    BLIND_POLL_MS = 50, /* with no descriptor to learn of signals by */
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

#define REST_MIN_NS (500 * NS_PER_MS)
#define REST_MAX_NS (600 * NS_PER_S)

static Wire__Process describe(const struct job *job)
{
    Wire__Process process = WIRE__PROCESS__INIT;
    process.program = frame_text("xlact", NAME_MAX_BYTES);
    process.run = frame_text(job->id.text, NAME_MAX_BYTES);
    process.run_name = frame_text(job->name, NAME_MAX_BYTES);
    process.command = frame_text(basename(job->command[0]), NAME_MAX_BYTES);
    return process;
}

static int announce(struct job *job, struct error *error)
{
    Wire__Process process = describe(job);
    Wire__Producer producer = WIRE__PRODUCER__INIT;
    producer.id = job->producer_id;
    producer.started_ns = (uint64_t)job->joined_ns;
    producer.process = &process;
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.role_case = WIRE__HELLO__ROLE_PRODUCER;
    hello.producer = &producer;
    return remote_ask(job->remote, &hello, error);
}

int job_exit_status(const struct job *job)
{
    return WIFEXITED(job->status) ? WEXITSTATUS(job->status)
                                  : EXIT_SIGNALLED + WTERMSIG(job->status);
}

static int send_frame(struct job *job, unsigned field, const ProtobufCMessage *body,
                      struct error *error)
{
    uint8_t frame[8 * NAME_BUFFER_BYTES];
    const uint8_t *end = frame_put(frame, field, body);
    return remote_send(job->remote, (struct bytes){frame, (size_t)(end - frame)}, error);
}

static int say_goodbye(struct job *job, struct error *error)
{
    Wire__Goodbye goodbye = WIRE__GOODBYE__INIT;
    goodbye.ended_ns = (uint64_t)job->ended_ns;
    goodbye.exit_status_plus_one = job->ended_ns ? (uint32_t)job_exit_status(job) + 1 : 0;
    return send_frame(job, WIRE__FRAME__BODY_GOODBYE, &goodbye.base, error);
}

int job_boot_directory(struct path *path)
{
    return path_beside_executable(path, XLACT_PYTHON_FROM_BIN "/xlact/_boot");
}

static void prepare_environment(const struct job *job)
{
    setenv("XLACT_RUN", job->id.text, true);
    if (job->id.is_made_up)
        moves_invite(&job->moves, job->id.text);
    if (job->name)
        setenv("XLACT_RUN_NAME", job->name, true);

    /* The personal socket moves if its directory is removed, as it is at logout. */
    const struct endpoint *endpoint = &job->remote->endpoint;
    struct path signpost;
    if (job->remote->found)
        setenv("XLACT_SOCKET",
               endpoint->personal && endpoint_signpost(&signpost) == 0 ? signpost.text
                                                                       : endpoint->address.sun_path,
               true);

    struct path boot;
    const char *others = getenv("PYTHONPATH") ?: "";
    char *joined;
    if (job_boot_directory(&boot) == 0 &&
        asprintf(&joined, "PYTHONPATH=%s%s%s", boot.text, *others ? ":" : "", others) > 0)
        putenv(joined);
}

void job_execute(char **command)
{
    execvp(command[0], command);
    struct error error;
    int r = fail(&error, -errno, "cannot run '%.200s': %s", command[0], strerror(errno));
    say(error.text);
    _exit(r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* A job's buffer is safe only while a daemon holds it, so a personal one is started again. */
static void reconnect(struct job *job)
{
    struct error ignored;
    job->daemon_was_away = true;
    job->remote->start_ms = START_DURING_MS;
    if (announce(job, &ignored) < 0)
        close_at(&job->remote->fd);
}

/* Into the run that its workers have joined. Each restart of theirs is another. */
static void follow_workers(struct job *job)
{
    struct error ignored;
    for (struct run_id id; moves_receive(&job->moves, &id);) {
        if (strcmp(id.text, job->id.text) == 0)
            continue;
        bool is_first = job->id.is_made_up;
        job->id = id;
        Wire__Process process = describe(job);
        if (job->remote->fd >= 0 && is_first)
            send_frame(job, WIRE__FRAME__BODY_PROCESS, &process.base, &ignored);
        if (is_first)
            continue;
        if (job->remote->fd >= 0)
            say_goodbye(job, &ignored);
        job->producer_id = identifier_new();
        job->joined_ns = realtime_ns();
        if (announce(job, &ignored) < 0)
            close_at(&job->remote->fd);
    }
}

/* Returns the job's wait status. */
static int supervise(struct job *job)
{
    struct signals signals;
    signals_hold(&signals, job->command, job->remote->fd);
    pid_t child = fork();
    if (child <= 0) {
        /* Where there can be no second process, the job takes this one. */
        prepare_environment(job);
        if (job->output_to_stderr)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        signals_restore(&signals);
        job_execute(job->command);
    }

    int status;
    for (int64_t retry_ns = 0, rest_ns = 0; waitpid(child, &status, WNOHANG) != child;) {
        int64_t left_ns = retry_ns - monotonic_ns();
        int fd = left_ns > 0 ? -1 : job->remote->fd;
        int timeout_ms = fd >= 0 ? -1 : (int)(MAX(left_ns, 0) / NS_PER_MS) + 1;
        struct pollfd wanted[] = {{signals.fd, POLLIN}, {fd, POLLRDHUP}, {job->moves.fd, POLLIN}};
        poll(wanted, ARRAY_LENGTH(wanted), signals.fd < 0 ? BLIND_POLL_MS : timeout_ms);
        signals_pass_on(&signals, child);
        follow_workers(job);
        if (wanted[0].revents || wanted[2].revents || left_ns > 0 ||
            (fd >= 0 && !wanted[1].revents))
            continue;

        /* A connection that has lasted starts the waits over. */
        bool lasted = monotonic_ns() - retry_ns > REST_MIN_NS;
        rest_ns = lasted ? REST_MIN_NS : MIN(2 * rest_ns, REST_MAX_NS);
        reconnect(job);
        retry_ns = monotonic_ns() + rest_ns;
    }
    follow_workers(job);
    close_at(&job->moves.fd);
    signals_dismiss_witness(&signals);
    return status;
}

static int conclude(struct job *job, struct error *error)
{
    struct remote *remote = job->remote;
    remote->patience_ms = PATIENCE_AFTER_MS;
    remote->start_ms = START_MS;
    int r = remote->fd >= 0 ? say_goodbye(job, error) : -ENOTCONN;
    job->daemon_was_away |= r < 0;
    if (r < 0)
        r = announce(job, error) ?: say_goodbye(job, error);
    remote->delivered = false;
    r = r ?: delivery_make(remote, error) ?: remote_sync(remote, error);
    return r < 0 ? fail(error, r, "the run's events are not stored yet: %s", error->text) : 0;
}

int job_run(struct job *job, struct error *error)
{
    job->started_ns = job->joined_ns = realtime_ns();
    job->id = run_id_find(identifier_new());
    job->name = job->name ?: run_name_find(&job->id);
    job->producer_id = identifier_new();
    job->moves.fd = -1;
    if (job->id.is_made_up)
        moves_listen(&job->moves, job->id.text);

    /* A daemon that cannot be reached now is tried again later. */
    job->remote->patience_ms = PATIENCE_BEFORE_MS;
    job->remote->start_ms = START_MS;
    int r = announce(job, error);
    job->daemon_was_away = r < 0;

    /* This does not pass by itself, and can be mended while the job runs. */
    if (r == -EINVAL) {
        error_format(error, "%s; the job's events wait until that is mended", error->text);
        say(error->text);
    }

    int64_t start_ns = monotonic_ns();
    job->status = supervise(job);
    job->elapsed_us = (monotonic_ns() - start_ns) / NS_PER_US;
    job->ended_ns = realtime_ns();
    return conclude(job, error);
}
