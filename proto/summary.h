/* A clustering summary's lists as JSON, which is how they are stored and printed. */
#pragma once

#include "proto/event.h"
#include "proto/xla.pb-c.h"

/*
 * Sets `clusters` and `unclustered_op_histogram`, and returns the memory that they borrow, for the
 * caller to free. NULL if the summary is past SUMMARY_MAX_JSON_BYTES or memory is short.
 */
char *summary_to_json(const Xla__Summary *summary, struct event_view *event);
