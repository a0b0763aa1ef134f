/*
 * Decides whether a TensorFlow build is safe to attach to, by running the probe on it. The probe
 * is spawned, because a fork of a job that has threads can deadlock.
 */
#pragma once

#include "client/tensorflow/libraries.h"
#include "client/tensorflow/probe.h"

/* Takes at most `timeout_ms` and a moment. A build that has passed before is not probed again. */
struct verdict self_check(const struct libraries *libraries, int timeout_ms);

struct verdict verdict_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
