/*
 * The calls into TensorFlow that are in progress, each with its annotation. TensorFlow compiles
 * auto-clusters on pool threads and does not say for which call, so an event there takes the
 * annotation that all the calls share, and "unknown" when they differ. Any thread.
 */
#pragma once

#include "client/lib/xlact.h"

/*
 * Until it is ended, the call stands under this thread's annotation and then `scopes`, which this
 * thread's own events carry too. `ticket` is any number that no other open call has.
 */
XLACT_API void xlact_tensorflow_call_begin(int ticket, const char *scopes);

/* For a call that some other thread began unseen, under no annotation. */
XLACT_API void xlact_tensorflow_call_assume(int ticket);

/* Does nothing for a ticket that is not open. */
XLACT_API void xlact_tensorflow_call_end(int ticket);

void callers_init(void);

/* Opens the callers' annotation on a pool thread, and returns the mark that closes it. */
size_t callers_adopt(void);
