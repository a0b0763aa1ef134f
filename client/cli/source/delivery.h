/* Sends the daemon what the user's jobs left in the spool while it was away. */
#pragma once

#include "client/cli/source/remote.h"

/*
 * Finds the daemon, and delivers. Every command does this first, and once. It fails only if the
 * daemon cannot be reached; a file that cannot be delivered is kept, with a word on stderr.
 */
int delivery_make(struct remote *remote, struct error *error);
