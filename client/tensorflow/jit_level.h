/*
 * The JIT level, read as TensorFlow works it out for a graph. Asking any earlier would make it read
 * TF_XLA_FLAGS before the job has set them. A process delivers each distinct level once.
 */
#pragma once

#include "client/tensorflow/symbols.h"

extern struct symbol jit_level_symbols[];
