/*
 * `xlact run` makes up a run's id before `torchrun` has met its other nodes. The workers then move
 * to a run that all nodes agree on, and tell it which, on a datagram socket named after the first.
 */
#pragma once

#include "proto/identity.h"

/* `xlact run` sets it to an id that it has made up. */
#define MADE_UP_RUN_VARIABLE "XLACT_MADE_UP_RUN"

/* It never waits. A launcher that does not hear it stays in a run of its own. */
void moves_tell(const char *made_up, const struct run_id *id);

struct moves {
    int fd;       /* to poll, or -1 */
    uint64_t key; /* only the job knows it */
};

void moves_listen(struct moves *moves, const char *made_up);

/* Sets the variables of the job. */
void moves_invite(const struct moves *moves, const char *made_up);

/* The next run that the job has named. False if there is none now. */
bool moves_receive(const struct moves *moves, struct run_id *id);
