/*
 * The trial of each hook. It runs in a process of its own, with the hook's symbols resolved and its
 * calls diverted. `library` is a handle of libtensorflow_cc.
 */
#pragma once

#include "client/tensorflow/verdict.h"

struct verdict check_listener(void *library);
struct verdict check_passes(void *library);
struct verdict check_registry(void *library);
struct verdict check_jit_level(void *library);
struct verdict check_reasons(void *library);
struct verdict check_attempts(void *library);
struct verdict check_owners(void *library);
