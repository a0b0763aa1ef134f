/*
 * Joins what is known of a compilation into one event: TensorFlow's report, the inputs that XLA
 * saw, and the trace that they belong to. Either of the last two may be missing. Any thread.
 */
#pragma once

#include "client/lib/xlact.h"
#include "client/tensorflow/attempts.h"

void compilation_broadcast_start(const struct attempt *attempt);
void compilation_broadcast_failure(const struct attempt *attempt, const char *error);

/* `event` holds TensorFlow's own name and figures. */
void compilation_broadcast_success(struct xlact_compilation event);
