#include "client/cli/signals.h"

#include <errno.h>
#include <poll.h>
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

/* One that the witness got longer ago than this was not for the whole group. */
#define STALE_NS (500 * NS_PER_MS)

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

struct question {
    int64_t asked_ns; /* which also tells its answer from a late one to an earlier question */
    uint32_t number, sender;
    bool seen;
};

static struct sighting {
    int64_t seen_ns;
    uint32_t sender, count;
} sightings[NSIG];

static bool is_fresh(const struct sighting *sighting, uint32_t sender, int64_t now_ns)
{
    return sighting->count > 0 && sighting->sender == sender &&
           now_ns - sighting->seen_ns < STALE_NS;
}

static void note_signals(int fd)
{
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;) {
        struct sighting *sighting = &sightings[info.ssi_signo];
        int64_t now_ns = monotonic_ns();
        uint32_t earlier = is_fresh(sighting, info.ssi_pid, now_ns) ? sighting->count : 0;
        *sighting = (struct sighting){now_ns, info.ssi_pid, earlier + 1};
    }
}

static bool take_sighting(int fd, const struct question *question)
{
    struct sighting *sighting = &sightings[question->number];
    for (int64_t end_ns = monotonic_ns() + STRAGGLER_NS;;) {
        note_signals(fd);
        if (is_fresh(sighting, question->sender, question->asked_ns))
            return sighting->count--;
        int64_t left_ns = end_ns - monotonic_ns();
        if (left_ns <= 0)
            return false;
        poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1);
    }
}

/* A signalfd gives each process that reads it its own signals. */
static _Noreturn void bear_witness(int socket, int fd)
{
    struct pollfd wanted[] = {{socket, POLLIN}, {fd, POLLIN}};
    for (struct question question;;) {
        poll(wanted, ARRAY_LENGTH(wanted), -1);
        note_signals(fd);
        if (!wanted[0].revents)
            continue;
        if (recv(socket, &question, sizeof question, 0) != sizeof question)
            _exit(EXIT_SUCCESS);
        question.seen = take_sighting(fd, &question);
        send(socket, &question, sizeof question, MSG_NOSIGNAL);
    }
}

void signals_hold(struct signals *signals, char **command, int unshared_fd)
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
        close(pair[0]);
        close_at(&unshared_fd);
        bear_witness(pair[1], signals->fd);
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

static bool witness_has(const struct signals *signals, const siginfo_t *info)
{
    struct question question = {monotonic_ns(), (uint32_t)info->si_signo, (uint32_t)info->si_pid},
                    answer;
    if (send(signals->witness, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return false;
    for (ssize_t size; (size = recv(signals->witness, &answer, sizeof answer, 0));) {
        if (size < 0 && errno != EINTR)
            break;
        if (size > 0 && answer.asked_ns == question.asked_ns)
            return answer.seen;
    }
    return false;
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
    int number = sigtimedwait(&all, &info, &(struct timespec){0});
    if (number <= 0 || number == SIGCHLD)
        return;
    bool job_has_it = witness_has(signals, &info) && getpgid(job) == getpgrp();
    if (!job_has_it && info.si_pid != job)
        kill(job, number);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        stop_too(number);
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
