/*
 * Decides which hooks are safe on a TensorFlow build, by running the probe on it. The probe is
 * spawned, because a fork of a job that has threads can deadlock.
 */
#pragma once

#include "client/tensorflow/hooks.h"
#include "client/tensorflow/libraries.h"

/*
 * Fills in each verdict that is not a failure already. Takes at most `timeout_ms` and a moment. A
 * hook that has passed on this build is not probed again.
 */
void self_check(const struct libraries *libraries, int timeout_ms, struct verdict verdicts[HOOKS]);
