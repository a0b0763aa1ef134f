/*
 * Which compilation a pass is part of. A compilation is stored as it ends, after its passes and
 * perhaps in a later batch, so it is known by the `compilation_start` that came before them all.
 */
#pragma once

#include "proto/event.h"

enum {
    LINEAGE_OPEN_MAX = 16, /* then the oldest is forgotten */
};

/* One process's compilations that have begun and not ended, oldest first. It starts zeroed. */
struct lineage {
    size_t count;
    struct lineage_start {
        int64_t seq, tid;
        uint64_t name;
    } open[LINEAGE_OPEN_MAX];
};

/* Takes each event in turn. Returns the seq of the start that it belongs to, or 0. */
int64_t lineage_follow(struct lineage *lineage, const struct event_view *event);
