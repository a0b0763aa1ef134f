/*
 * What the self-check and its probe agree on. The probe's first argument is a mask of the hooks to
 * check, in decimal. The rest are the libraries to load, in order, with libtensorflow_cc last. It
 * writes one report for each of those hooks, in any order, unless it crashes or hangs first.
 */
#pragma once

#include "client/tensorflow/verdict.h"

#define PROBE_NAME "xlact-tensorflow-probe"

enum {
    PROBE_REPORT_FD = 3,
};

/* Smaller than PIPE_BUF, so it arrives whole. */
struct probe_report {
    uint32_t hook;
    struct verdict verdict;
};
