/*
 * XLA keeps a record of each pass in the metadata of the module that it runs on. This hook wraps
 * the two calls that open and close the record, and delivers it as it closes.
 */
#pragma once

#include "client/tensorflow/symbols.h"

extern struct symbol passes_symbols[];

/*
 * Where an HloModule holds its metadata, which leads from a record to the module's name. Set it
 * before calls are diverted. At 0, as in the probe, the first pass searches for it.
 */
extern uint64_t passes_metadata_offset;
