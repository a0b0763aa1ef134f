/* From the bytes of TensorFlow's three messages to libxlact's events. Any thread. */
#pragma once

#include "client/tensorflow/listener.h"

/*
 * Broadcasts exactly one event. Where `bytes` is NULL or does not decode, or memory is short, that
 * event is a remark of xlact's own which says what was lost.
 */
void convert_and_broadcast(enum message_kind kind, const uint8_t *bytes, size_t size);
