/* The listeners inside the process. Any thread may call these; `thread` may be NULL. */
#pragma once

#include "client/lib/record.h"
#include "client/lib/thread.h"

/* Returns 0 or -ENOMEM. */
int listeners_add(const struct xlact_listener *callbacks);

/* `event` is the public struct that goes with `kind`. Stops at the first error and returns it. */
int listeners_notify(struct thread *thread, enum record_kind kind, const void *event);

/* Flushes every one, and returns the first error. */
int listeners_flush(struct thread *thread);
