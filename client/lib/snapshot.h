/* A caller's registry as a message, which borrows the caller's strings. */
#pragma once

#include "client/lib/xlact/compiler.h"
#include "proto/arena.h"

/* Returns 0, -EINVAL for a NULL array that has a length, or -E2BIG once the arena is full. */
int snapshot_make(struct arena *arena, const struct xlact_registry_event *registry,
                  Compiler__Registry *message);
