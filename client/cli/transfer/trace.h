/*
 * A selection as a Perfetto trace. Events come by their ends and slices must go out by their
 * starts, so their text waits in a scratch file while their times are sorted.
 */
#pragma once

#include "client/cli/reading.h"

int trace_write(struct reading *reading, int fd, struct error *error);
