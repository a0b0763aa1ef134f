/* For those who only look on, and so must start no daemon and deliver no spool. */
#pragma once

#include "client/cli/remote.h"

/* Connects `remote`, for its next request, to the first daemon that is running now. */
int onlooker_connect(struct remote *remote, struct error *error);
