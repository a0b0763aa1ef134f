#include "client/tensorflow/hooks.h"

#include "client/tensorflow/jit_level.h"
#include "client/tensorflow/listener.h"
#include "client/tensorflow/passes.h"
#include "client/tensorflow/reasons.h"
#include "client/tensorflow/registry.h"

const struct hook hooks[HOOKS] = {
    [HOOK_LISTENER] = {"listener", listener_symbols},
    [HOOK_PASSES] = {"passes", passes_symbols},
    [HOOK_REGISTRY] = {"registry", registry_symbols},
    [HOOK_JIT_LEVEL] = {"jit_level", jit_level_symbols},
    [HOOK_REASONS] = {"reasons", reasons_symbols, .needs_listener = true},
    [HOOK_ATTEMPTS] = {"attempts", attempts_symbols, .needs_listener = true},
    [HOOK_OWNERS] = {"owners", owners_symbols, .needs_listener = true},
};
