/*
 * The thread that moves the buffer to the daemon, and reconnects when it must. All of its signals
 * are blocked. Both functions need the recorder's lock.
 */
#pragma once

#include "client/lib/recorder.h"

/* Connects and hands over the buffer, letting go of the lock meanwhile. */
bool sender_connect(struct recorder *recorder, int timeout_ms);

/* If no thread can be had, events wait in the buffer for a rescue or the spool. */
void sender_start(struct recorder *recorder);
