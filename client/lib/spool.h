/*
 * What a job leaves behind when it exits before the daemon has committed everything. A spool file
 * is the byte stream of one whole connection, which the user's next xlact command sends as it is.
 */
#pragma once

#include "client/lib/recorder.h"

/* Needs the recorder's lock. If the events do not fit, the file holds only how many they were. */
void spool_write(struct recorder *recorder, const Wire__Goodbye *goodbye);
