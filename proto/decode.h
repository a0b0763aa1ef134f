/*
 * From a producer's frames to events. One decoder reads what arrives on a socket, what is rescued
 * from a dead job's buffer and what was spooled. It trusts nothing: text comes out valid and within
 * its limit, and a frame that breaks the protocol is refused with the reason.
 */
#pragma once

#include "proto/arena.h"
#include "proto/event.h"

/* What earlier frames of one connection have said. Starts zeroed. */
struct decoder {
    uint64_t seq; /* of the next event; 0 until the first Chunk */
    uint32_t tid;
    char *annotation;
    size_t annotation_length;
    char *json; /* of the last event that had any */
};

enum decoded {
    DECODED_NOTHING,
    DECODED_EVENT,   /* all fields but the id and those of the process */
    DECODED_SKIP,    /* events before decoder->seq that have not come never will */
    DECODED_PROCESS, /* the fields that describe the process */
    DECODED_GOODBYE, /* its time, or 0, and maybe an exit status */
};

void decoder_deinit(struct decoder *decoder);

/*
 * Decodes one whole frame. Returns an `enum decoded`, or -EBADMSG or -ENOMEM. The event borrows
 * from the arena and the decoder until the next call.
 */
int decoder_read(struct decoder *decoder, struct arena *arena, struct bytes frame,
                 struct event_view *event, struct error *error);

/* Frees what only the last event borrowed, which may be large. */
void decoder_trim(struct decoder *decoder);

/* Unpacks a connection's first frame, or returns NULL. It lives in the arena. */
const Wire__Hello *decode_hello(struct arena *arena, struct bytes frame, struct error *error);

/* Adds the fields of a process's description, which may be NULL, to `event`. */
void decode_process(const Wire__Process *process, struct arena *arena, struct event_view *event);
