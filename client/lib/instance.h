/* The process's one recorder through its life: made at first use, left behind by fork, finished at
 * exit. */
#pragma once

#include "client/lib/recorder.h"
#include "client/lib/thread.h"

/*
 * Returns the recorder, locked, or NULL: when recording is off, memory is short, or a signal
 * handler has interrupted this thread inside it. `thread` may be NULL.
 */
struct recorder *instance_enter(struct thread *thread);
void instance_leave(struct recorder *recorder, struct thread *thread);

/* Counts an event that found no recorder. The next one to be entered stores the loss. */
void instance_miss(void);

/* Whether there is anything that a flush could wait for. */
bool instance_is_used(void);
