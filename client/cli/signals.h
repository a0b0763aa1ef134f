/*
 * Passes signals on to a job, each once. The kernel does not say whether a signal was for this
 * process alone or for its whole group, in which case the job has it already. So a witness stands
 * beside the job, and what it received too is not passed on.
 */
#pragma once

#include <signal.h>
#include <sys/types.h>

struct signals {
    int fd;      /* readable when there is one to pass on, or a child has ended; may be -1 */
    int witness; /* a socket to it; may be -1 */
    pid_t witness_pid;
    sigset_t original_mask;
    sighandler_t original_on_child;
};

/*
 * Blocks them all for good, so that none can replace the job's status. `command` is within argv.
 * The witness closes `unshared_fd`, which may be -1.
 */
void signals_hold(struct signals *signals, char **command, int unshared_fd);

/* In the job, before it executes. */
void signals_restore(const struct signals *signals);

/* One at most, so that no stream of them keeps the caller from seeing that the job has ended. */
void signals_pass_on(const struct signals *signals, pid_t job);

void signals_dismiss_witness(struct signals *signals);
