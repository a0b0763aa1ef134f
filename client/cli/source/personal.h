/* Starts the user's own daemon, which outlives the command and leaves when it has been idle. */
#pragma once

#include "base/error.h"
#include "proto/endpoint.h"

/* Returns once one answers at `endpoint`, whichever command started it. Bad settings give -EINVAL.
 */
int personal_start(struct endpoint *endpoint, int timeout_ms, struct error *error);
