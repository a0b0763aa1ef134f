/*
 * XLA's op registry, delivered once by each process after its first graph is clustered. By then
 * TensorFlow has built the kernels and read its flags, and the thread holds none of their locks.
 */
#pragma once

#include "client/tensorflow/symbols.h"

extern struct symbol registry_symbols[];
