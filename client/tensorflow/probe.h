/*
 * What the self-check and its probe agree on. The probe's arguments are the libraries to load, in
 * order, with libtensorflow_cc last. It writes one verdict, unless it crashes or hangs first.
 */
#pragma once

#include "client/tensorflow/abi.h"

#define PROBE_NAME "xlact-tensorflow-probe"

enum {
    PROBE_VERDICT_FD = 3,
};

/* Smaller than PIPE_BUF, so it arrives whole. */
struct verdict {
    status_word ok;
    char failure[256]; /* empty if the build is supported */
};
