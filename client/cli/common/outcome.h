/* How a job can turn out, for the command that runs it and for those that read of it. */
#pragma once

#define JOB_NOTHING_ATTACHED                                                                      \
    "nothing attached: the command used none of TensorFlow, JAX, torch.compile and libxlact, or " \
    "ran Python with -I, -E or -S"

enum {
    EXIT_SIGNALLED = 128, /* plus the signal */
};
