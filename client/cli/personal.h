/* Starts the user's own daemon, which outlives the command and leaves when it has been idle. */
#pragma once

#include "base/error.h"
#include "proto/endpoint.h"

/* Returns once one answers at `endpoint`, whichever command started it. */
int personal_start(struct endpoint *endpoint, struct error *error);
