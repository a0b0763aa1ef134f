/*
 * Runs a command as one recorded run. The job comes first: whatever is wrong with the daemon, the
 * job runs, and its streams, signals and exit status are its own.
 */
#pragma once

#include "client/cli/common/outcome.h"
#include "client/cli/source/remote.h"
#include "proto/moves.h"

struct job {
    struct remote *remote;
    char **command;
    const char *name; /* of the run; may be NULL */
    bool output_to_stderr;

    /* Set by job_run(). */
    struct run_id id;
    uint64_t producer_id;
    struct moves moves; /* where its workers say which run they have joined, or -1 */
    int64_t started_ns, joined_ns, ended_ns, elapsed_us;
    bool daemon_was_away; /* at some time while it ran */
    int status;           /* as wait() gives it */
};

/* Returns once the job has ended: 0 if all of its events can be queried. Leaves signals blocked. */
int job_run(struct job *job, struct error *error);

/* As a shell gives it. */
int job_exit_status(const struct job *job);

/* Becomes the command, unrecorded. */
_Noreturn void job_execute(char **command);

/* The directory whose sitecustomize attaches a Python. */
int job_boot_directory(struct path *path);
