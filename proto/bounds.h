/* The protocol's version and limits, which every producer and the daemon share. */
#pragma once

enum {
    PROTOCOL_VERSION = 1,

    HELLO_MAX_BYTES = 64 << 10,
    FRAME_MAX_BYTES = 6 << 20,
    REPLY_MAX_BYTES = 16 << 20,

    /* Longer text is cut and marked. */
    NAME_MAX_BYTES = 1024,
    ANNOTATION_MAX_BYTES = 4096,
    MESSAGE_MAX_BYTES = 16384,

    /* What a producer sends past a limit, so that the daemon sees that it must cut. */
    TEXT_OVERHANG_BYTES = 4,
    NAME_BUFFER_BYTES = NAME_MAX_BYTES + TEXT_OVERHANG_BYTES + 1,

    ANNOTATION_MAX_DEPTH = 256,

    /* Clusters, histogram entries and exclusions together. A graph of N nodes has at most 2N. */
    SUMMARY_MAX_ENTRIES = 1 << 17,
    EVENT_MAX_JSON_BYTES = 12 << 20,
};

/* Leaves room to add up any number of gaps without overflow. */
#define SEQ_MAX (1ull << 48)
