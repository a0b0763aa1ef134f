/* Puts the hooks into the TensorFlow that this process has loaded. */
#pragma once

#include "client/lib/xlact.h"

/*
 * Attaches each hook that passes its check, and records how each fared. Returns why the listener
 * does not work on this build, or NULL; a second call repeats the answer. One thread at a time.
 * `interpreter_thread` returns NULL on the threads that run no Python, and is called without the
 * GIL.
 */
XLACT_API const char *xlact_tensorflow_attach(void *(*interpreter_thread)(void), int timeout_ms);
