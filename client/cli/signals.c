#include "client/cli/signals.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* A scheduler signals a job's processes one after another. */
#define STRAGGLER_NS (50 * NS_PER_MS)

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

/* `pkill xlact` must miss it as it misses the job, and `pkill -f train.py` must find both. */
static void take_jobs_name(char **command)
{
    prctl(PR_SET_NAME, "witness");
    char *start = program_invocation_name;
    if (start < command[0])
        memset(start, ' ', (size_t)(command[0] - start));
}

/* For each number that it is sent, it answers whether it has that signal, and forgets it. */
static _Noreturn void bear_witness(int fd)
{
    dup2(fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (int number; recv(STDIN_FILENO, &number, sizeof number, 0) == sizeof number;) {
        sigset_t asked = set_of(number);
        struct timespec patience = timespec_of(STRAGGLER_NS);
        bool seen = sigtimedwait(&asked, NULL, &patience) == number;
        send(STDIN_FILENO, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

void signals_hold(struct signals *signals, char **command)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &signals->original_mask);
    signals->original_on_child = signal(SIGCHLD, SIG_DFL);
    signals->fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);

    int pair[2] = {-1, -1};
    bool paired = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0;
    signals->witness_pid = paired ? fork() : -1;
    if (signals->witness_pid == 0) {
        take_jobs_name(command);
        bear_witness(pair[1]);
    }
    close_at(&pair[1]);
    signals->witness = pair[0];
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1}, sizeof(struct timeval));
}

void signals_restore(const struct signals *signals)
{
    signal(SIGCHLD, signals->original_on_child);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

static bool witness_has(const struct signals *signals, int number)
{
    bool seen = false;
    if (send(signals->witness, &number, sizeof number, MSG_NOSIGNAL) > 0)
        while (recv(signals->witness, &seen, sizeof seen, 0) < 0 && errno == EINTR)
            continue;
    return seen;
}

/* A shell learns that its job has stopped from this process. */
static void stop_too(int number)
{
    sigset_t stop = set_of(number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

void signals_pass_on(const struct signals *signals, pid_t job)
{
    sigset_t all;
    sigfillset(&all);
    siginfo_t info;
    for (int number; (number = sigtimedwait(&all, &info, &(struct timespec){0})) > 0;) {
        if (number == SIGCHLD)
            continue;
        bool job_has_it = witness_has(signals, number) && getpgid(job) == getpgrp();
        if (!job_has_it && (info.si_code == SI_KERNEL || info.si_pid != job))
            kill(job, number);
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
            stop_too(number);
    }
}

void signals_dismiss_witness(struct signals *signals)
{
    close_at(&signals->fd);
    close_at(&signals->witness);
    if (signals->witness_pid > 0) {
        kill(signals->witness_pid, SIGKILL);
        waitpid(signals->witness_pid, NULL, 0);
    }
}
