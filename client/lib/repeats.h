/*
 * Merges identical remarks: the first goes out at once, and its repeats as one event a second.
 * Remarks are identical when all their fields and their annotation are. When the table has no slot
 * for one, it goes out unmerged, which costs space and loses nothing. The recorder's lock guards
 * it.
 */
#pragma once

#include "client/lib/record.h"

enum {
    REPEATS_SLOTS = 128,
    REPEAT_TEXT_BYTES =
        2 * NAME_MAX_BYTES + ANNOTATION_MAX_BYTES + MESSAGE_MAX_BYTES + 4 * TEXT_OVERHANG_BYTES,
};

struct fingerprint {
    uint64_t low, high;
};

/* Starts zeroed. The pages of `held` are touched only by remarks that do repeat. */
struct repeats {
    size_t n_held;
    struct repeat_slot {
        struct fingerprint fingerprint;
        int64_t due_ns; /* monotonic; a slot that holds nothing is free after this */
        uint32_t count;
    } slots[REPEATS_SLOTS];
    struct held_remark {
        struct record record;
        uint8_t text[REPEAT_TEXT_BYTES];
    } held[REPEATS_SLOTS];
};

/* Needs no lock. */
struct fingerprint repeats_fingerprint(const struct record *remark);

/* Whether the remark is now held, to go out later as part of a count. */
bool repeats_absorb(struct repeats *repeats, const struct record *remark,
                    struct fingerprint fingerprint, int64_t now_ns);

/*
 * Offers `emit` each held remark that is due by `due_by_ns`, with its count. One that it declines
 * stays held. Returns when the next is due, or INT64_MAX.
 */
int64_t repeats_release(struct repeats *repeats, int64_t due_by_ns,
                        bool (*emit)(void *context, const struct record *remark), void *context);
