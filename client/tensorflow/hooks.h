/* The ways into TensorFlow. Each is checked alone, and works or fails without the others. */
#pragma once

#include "client/lib/xlact/compiler.h"
#include "client/tensorflow/attempts.h"
#include "client/tensorflow/owners.h"
#include "client/tensorflow/symbols.h"

enum hook_id {
    HOOK_LISTENER,
    HOOK_PASSES,
    HOOK_REGISTRY,
    HOOK_JIT_LEVEL,
    HOOK_REASONS,
    HOOK_ATTEMPTS,
    HOOK_OWNERS,
    HOOKS,
};

extern const struct hook {
    const char *name;
    struct symbol *symbols;
    bool needs_listener; /* its facts travel with the listener's events */
} hooks[HOOKS];

/*
 * Where the hooks deliver, on any of TensorFlow's threads. The library that the job loads defines
 * these to record what they get, and the probe to judge it.
 */
void deliver_pass(const struct xlact_pass_event *pass);
void deliver_registry(const struct xlact_registry_event *registry);
void deliver_jit_level(const struct xlact_jit_level_event *level);
void deliver_start(const struct attempt *attempt);
void deliver_failure(const struct attempt *attempt, const char *error);
void deliver_cluster(const struct owned_cluster *cluster);
