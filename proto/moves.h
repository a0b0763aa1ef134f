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

/* Returns a descriptor to poll, or -1. */
int moves_listen(const char *made_up);

/* The next run that a process of this user has named. False if there is none now. */
bool moves_receive(int fd, struct run_id *id);
