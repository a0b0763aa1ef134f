#include "client/cli/source/personal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sysexits.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define LOOK_NS NS_PER_MS
#define RESPAWN_NS (50 * NS_PER_MS)

enum {
    LOG_MAX_BYTES = 1 << 20,
};

static int open_log(struct error *error)
{
    struct path path;
    int r = dirs_state(&path) ?: dirs_make_private(path.text) ?: dirs_host_file(&path, ".log");
    if (r < 0)
        return fail(error, r,
                    "cannot keep a personal store in %s: %s; set XDG_STATE_HOME to a "
                    "directory of yours",
                    path.text, r == -EPERM ? "others can write to it" : strerror(-r));

    struct stat status;
    bool large = stat(path.text, &status) == 0 && status.st_size > LOG_MAX_BYTES;
    int fd = open(path.text, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | (large ? O_TRUNC : 0), 0600);
    return fd >= 0 ? fd : fail(error, -errno, "cannot open %s: %s", path.text, strerror(errno));
}

/* It keeps nothing of the caller's that a shell, a pipe or a mount could be left waiting for. */
static pid_t spawn(const char *program, int log_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &none);

    /* A service that runs xlact must not have the daemon speak to systemd in its name. */
    char *arguments[] = {"env", "-u", "NOTIFY_SOCKET", (char *)program, "--on-demand", NULL};
    pid_t pid;
    int r = posix_spawn(&pid, "/usr/bin/env", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return r == 0 ? pid : -r;
}

static int fail_with_log(int code, int log_fd, off_t from, struct error *error)
{
    char words[sizeof error->text] = "";
    (void)!pread(log_fd, words, sizeof words - 1, from);
    words[strcspn(words, "\n")] = '\0';
    return fail(error, code, "cannot start a personal daemon: %s",
                *words ? words : "it did not answer in time");
}

static bool answers(struct endpoint *endpoint)
{
    AUTO(close) int fd = endpoint_personal(endpoint) ?: endpoint_connect(endpoint, 0, 0);
    return fd >= 0 || fd == -EAGAIN;
}

int personal_start(struct endpoint *endpoint, int timeout_ms, struct error *error)
{
    AUTO(close) int log_fd = open_log(error);
    if (log_fd < 0)
        return log_fd;
    struct path program;
    int r = path_beside_executable(&program, "xlactd");
    if (r < 0)
        return fail(error, r, "cannot find xlactd: %s", strerror(-r));

    /* One that finds the store taken has met another starting, or one that is just leaving. */
    off_t log_from = lseek(log_fd, 0, SEEK_END);
    pid_t pid = 0;
    int64_t now_ns = monotonic_ns(), spawn_ns = now_ns;
    for (int64_t end_ns = now_ns + timeout_ms * NS_PER_MS; now_ns < end_ns;
         now_ns = monotonic_ns()) {
        if (pid == 0 && now_ns >= spawn_ns) {
            pid = spawn(program.text, log_fd);
            if (pid < 0)
                return fail(error, pid, "cannot start %s: %s", program.text, strerror(-pid));
        }
        nanosleep(&(struct timespec){.tv_nsec = LOOK_NS}, NULL);
        if (answers(endpoint))
            return 0;
        int status;
        if (pid > 0 && waitpid(pid, &status, WNOHANG) == pid) {
            if (WIFEXITED(status) && WEXITSTATUS(status) == EX_CONFIG)
                return fail_with_log(-EINVAL, log_fd, log_from, error);
            if (!WIFEXITED(status) || WEXITSTATUS(status) != EX_TEMPFAIL)
                break;
            pid = 0;
            spawn_ns = now_ns + RESPAWN_NS;
        }
    }
    return fail_with_log(-ECONNREFUSED, log_fd, log_from, error);
}
