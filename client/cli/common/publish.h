/* Gives finished contents their name, so that no reader ever finds a part of them under it. */
#pragma once

#include "base/error.h"

/* What can be told to be wrong before the work is done. */
int publish_check(const char *path, struct error *error);

/* All of the file `contents`. "-" is stdout; a pipe or a device is written to and not replaced. */
int publish(int contents, const char *path, struct error *error);
