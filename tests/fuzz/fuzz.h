/* What the fuzz targets share. They run in a directory of their own, and keep their files there. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "proto/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s does not hold\n", #condition), abort()))

#define FOR_EACH_FRAME(frame, start, count)                           \
    for (struct bytes rest = {(start), (count)}, frame;               \
         (frame = (struct bytes){rest.data, frame_whole(rest)}).size; \
         rest.data += frame.size, rest.size -= frame.size)
