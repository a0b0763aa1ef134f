#include "client/tensorflow/self_check.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "client/tensorflow/cache.h"
#include "client/tensorflow/cxx.h"
#include "client/tensorflow/probe/protocol.h"

#define REAP_PATIENCE_NS NS_PER_S

/* The hooks that still lack a verdict. */
struct inquiry {
    struct verdict *verdicts;
    unsigned open_mask;
};

static int locate_probe(struct path *path)
{
    Dl_info self;
    if (!dladdr(locate_probe, &self))
        return -ENOENT;
    return path_parent(path, self.dli_fname) ?: path_format(path, "%s/" PROBE_NAME, path->text);
}

/* The probe's broadcasts must not show in the job's log, nor the job's Ctrl-C end the probe. */
static int spawn_silenced(pid_t *pid, char **arguments, char **environment, int report_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);

    int error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP)
                    ?: posix_spawn_file_actions_adddup2(&actions, report_fd, PROBE_REPORT_FD);
    for (int fd = STDIN_FILENO; !error && fd <= STDERR_FILENO; fd++)
        error = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environment);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

/*
 * The job's other variables stay behind: they could make TensorFlow write dumps or logs. The probe
 * must not take the memory of the job's GPUs.
 */
static int spawn_probe(pid_t *pid, const char *probe, const struct libraries *libraries,
                       unsigned hook_mask, int report_fd)
{
    char mask[16];
    snprintf(mask, sizeof mask, "%u", hook_mask);
    char *arguments[LIBRARIES_MAX + 3] = {(char *)probe, mask};
    memcpy(arguments + 2, libraries->paths, libraries->count * sizeof *libraries->paths);

    AUTO(free) char *search_path = NULL;
    if (asprintf(&search_path, "LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "") < 0) {
        search_path = NULL;
        return -ENOMEM;
    }
    char *environment[] = {"CUDA_VISIBLE_DEVICES=-1", "HIP_VISIBLE_DEVICES=-1", search_path, NULL};
    return spawn_silenced(pid, arguments, environment, report_fd);
}

static void settle(struct inquiry *inquiry, uint32_t hook, struct verdict verdict)
{
    if (hook < HOOKS && inquiry->open_mask >> hook & 1) {
        inquiry->verdicts[hook] = verdict;
        inquiry->open_mask &= ~(1u << hook);
    }
}

/* Returns 0, -ETIMEDOUT, or -EPIPE if the probe ended before its last report. */
static int await_reports(struct inquiry *inquiry, int fd, int timeout_ms)
{
    int64_t deadline_ns = monotonic_ns() + timeout_ms * NS_PER_MS;
    for (int64_t left_ns; inquiry->open_mask && (left_ns = deadline_ns - monotonic_ns()) > 0;) {
        struct timespec left = timespec_of(left_ns);
        if (ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &left, NULL) <= 0)
            continue;
        struct probe_report report;
        if (read(fd, &report, sizeof report) != sizeof report)
            return -EPIPE;
        report.verdict.failure[sizeof report.verdict.failure - 1] = '\0';
        settle(inquiry, report.hook, report.verdict);
    }
    return inquiry->open_mask ? -ETIMEDOUT : 0;
}

/*
 * Returns the probe's status, or 0. The job may ignore SIGCHLD or reap children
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
    return status;
}

/* Returns the verdict on the hooks that it leaves open. */
static struct verdict run_probe(struct inquiry *inquiry, const char *probe,
                                const struct libraries *libraries, int timeout_ms)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) < 0)
        return verdict_failure("the self-check cannot start: %m");
    AUTO(close) int report_fd = fds[0];
    pid_t pid = 0;
    int r = spawn_probe(&pid, probe, libraries, inquiry->open_mask, fds[1]);
    close(fds[1]);
    if (r < 0)
        return verdict_failure("the self-check cannot start: %s: %s", probe, strerror(-r));

    r = await_reports(inquiry, report_fd, timeout_ms);
    int status = reap(pid);
    if (r == -ETIMEDOUT)
        return verdict_failure("the self-check took over %g s; XLACT_SELF_CHECK_TIMEOUT sets that",
                               timeout_ms / 1000.0);
    return verdict_crash(status);
}

static struct verdict inquire(struct inquiry *inquiry, const struct libraries *libraries,
                              int timeout_ms)
{
    if (!CXX_IS_HANDLED)
        return verdict_failure("only the calling conventions of x86-64 and AArch64 are handled");
    struct path probe;
    if (locate_probe(&probe) < 0)
        return verdict_failure("the self-check cannot find " PROBE_NAME);

    struct verdict verdict = {0};
    uint64_t identity = libraries_identity(libraries, probe.text);
    for (uint32_t hook = 0; identity && hook < HOOKS; hook++)
        if (cache_read(identity + hook, &verdict.learned))
            settle(inquiry, hook, verdict);

    unsigned probed_mask = inquiry->open_mask;
    if (probed_mask)
        verdict = run_probe(inquiry, probe.text, libraries, timeout_ms);
    probed_mask &= ~inquiry->open_mask;
    for (uint32_t hook = 0; identity && hook < HOOKS; hook++)
        if (probed_mask >> hook & 1 && !*inquiry->verdicts[hook].failure)
            cache_write(identity + hook, inquiry->verdicts[hook].learned);
    return verdict;
}

void self_check(const struct libraries *libraries, int timeout_ms, struct verdict verdicts[HOOKS])
{
    struct inquiry inquiry = {verdicts};
    for (uint32_t hook = 0; hook < HOOKS; hook++)
        inquiry.open_mask |= (unsigned)!*verdicts[hook].failure << hook;
    struct verdict rest = inquire(&inquiry, libraries, timeout_ms);
    for (uint32_t hook = 0; hook < HOOKS; hook++)
        settle(&inquiry, hook, rest);
}
