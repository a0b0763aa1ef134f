/* A forwarder's waiting: between passes, after failures, and for the signal that stops it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct pace {
    int64_t patience_us; /* with one failure after another; 0 is for ever */

    /* Of the present run of failures. */
    int64_t failures, since_ns, next_log_ns;
    bool logged;
};

/* SIGTERM and SIGINT then end every wait. If the process lingers, it exits with `status`. */
void pace_catch_stops(int status);
bool pace_is_stopping(void);

/* Between three quarters and five quarters of it, so that no fleet moves in step. */
int64_t pace_jitter(int64_t duration_ns);

/* False if it is to stop. */
bool pace_sleep(int64_t duration_ns);

/* Around a request. One that outlasts the patience, and 10 s, ends the process with a failure. */
void pace_begin_attempt(const struct pace *pace);
void pace_end_attempt(void);

/*
 * Logs the failure `r`, unless it has lately, and waits: longer each time, and at least
 * `least_s`. Returns 0 for another try, or else the failure with which to give up.
 */
int pace_back_off(struct pace *pace, int r, int64_t least_s, struct error *error);

/* Ends a run of failures. */
void pace_succeed(struct pace *pace);
