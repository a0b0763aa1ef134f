#include "client/tensorflow/self_check.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "client/tensorflow/cache.h"

#define REAP_PATIENCE_NS NS_PER_S

struct verdict verdict_failure(const char *format, ...)
{
    struct verdict verdict = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict.failure, sizeof verdict.failure, format, arguments);
    va_end(arguments);
    return verdict;
}

static int locate_probe(struct path *path)
{
    Dl_info self;
    if (!dladdr(locate_probe, &self))
        return -ENOENT;
    return path_parent(path, self.dli_fname) ?: path_format(path, "%s/" PROBE_NAME, path->text);
}

/* The probe's broadcasts must not show in the job's log, nor the job's Ctrl-C end the probe. */
static int spawn_silenced(pid_t *pid, char **arguments, char **environment, int verdict_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);

    int error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP)
                    ?: posix_spawn_file_actions_adddup2(&actions, verdict_fd, PROBE_VERDICT_FD);
    for (int fd = STDIN_FILENO; !error && fd <= STDERR_FILENO; fd++)
        error = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environment);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

/* The job's other variables stay behind: they could make TensorFlow write dumps or logs. */
static int spawn_probe(pid_t *pid, const char *probe, const struct libraries *libraries,
                       int verdict_fd)
{
    char *arguments[LIBRARIES_MAX + 2] = {(char *)probe};
    memcpy(arguments + 1, libraries->paths, libraries->count * sizeof *libraries->paths);

    AUTO(free) char *search_path = NULL;
    if (asprintf(&search_path, "LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "") < 0) {
        search_path = NULL;
        return -ENOMEM;
    }
    return spawn_silenced(pid, arguments, (char *[]){"XLACT_DISABLE=1", search_path, NULL},
                          verdict_fd);
}

/* Returns 0, -ETIMEDOUT, or -EPIPE if the probe ended without a verdict. */
static int await_verdict(int fd, int timeout_ms, struct verdict *verdict)
{
    int64_t deadline_ns = monotonic_ns() + timeout_ms * NS_PER_MS;
    for (int64_t left_ns; (left_ns = deadline_ns - monotonic_ns()) > 0;) {
        struct timespec left = timespec_of(left_ns);
        if (ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &left, NULL) <= 0)
            continue;
        if (read(fd, verdict, sizeof *verdict) != sizeof *verdict)
            return -EPIPE;
        verdict->failure[sizeof verdict->failure - 1] = '\0';
        return 0;
    }
    return -ETIMEDOUT;
}

/*
 * Returns the signal that ended the probe, or 0. The job may ignore SIGCHLD or reap children
 * itself, so the pid is signalled only while it is known to be a child.
 */
static int reap(pid_t pid)
{
    int status = 0;
    int64_t deadline_ns = monotonic_ns() + REAP_PATIENCE_NS;
    while (waitpid(pid, &status, WNOHANG) == 0 && monotonic_ns() < deadline_ns) {
        kill(pid, SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    }
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static struct verdict run_probe(const char *probe, const struct libraries *libraries,
                                int timeout_ms)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) < 0)
        return verdict_failure("the self-check cannot start: %m");
    AUTO(close) int verdict_fd = fds[0];
    pid_t pid;
    int r = spawn_probe(&pid, probe, libraries, fds[1]);
    close(fds[1]);
    if (r < 0)
        return verdict_failure("the self-check cannot start: %s: %s", probe, strerror(-r));

    struct verdict verdict;
    r = await_verdict(verdict_fd, timeout_ms, &verdict);
    int signal = reap(pid);
    if (r == -ETIMEDOUT)
        return verdict_failure("the self-check took over %g s; XLACT_SELF_CHECK_TIMEOUT sets that",
                               timeout_ms / 1000.0);
    if (r < 0)
        return verdict_failure("the self-check crashed%s%s", signal ? ": " : "",
                               signal ? strsignal(signal) : "");
    return verdict;
}

struct verdict self_check(const struct libraries *libraries, int timeout_ms)
{
    if (!ABI_IS_HANDLED)
        return verdict_failure("only the calling convention of x86-64 is handled");
    struct path probe;
    if (locate_probe(&probe) < 0)
        return verdict_failure("the self-check cannot find " PROBE_NAME);

    struct verdict verdict = {0};
    uint64_t identity = libraries_identity(libraries, probe.text);
    if (identity && cache_read(identity, &verdict.ok))
        return verdict;
    verdict = run_probe(probe.text, libraries, timeout_ms);
    if (identity && !*verdict.failure)
        cache_write(identity, verdict.ok);
    return verdict;
}
