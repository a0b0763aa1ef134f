/*
 * Carries a daemon's store to one destination, in passes. A pass takes a census of the processes,
 * then chooses its last event, sends the events up to that, and ends with the processes' rows. So a
 * process that the census found ended has no event beyond the pass, and the far end may be told.
 */
#pragma once

#include "client/cli/forward/lag.h"
#include "client/cli/forward/pace.h"
#include "client/cli/forward/shipment.h"

struct forwarder {
    struct remote remote;
    struct destination *destination;
    struct pace pace;

    struct checkpoint checkpoint;
    struct shipment shipment;
    struct lag_note note;
    struct horizon horizon; /* of the pass */
    bool greeted;           /* the far end has been sent something, if only an empty batch */
    bool given_up;          /* the pace has no patience left, or a signal has come */

    /* Of the last pass. */
    int64_t events;
    bool filled; /* a batch */
};

void forwarder_init(struct forwarder *forwarder);
void forwarder_deinit(struct forwarder *forwarder);

/*
 * One pass. It waits out the far end's failures, and returns the others, of which -EBUSY says that
 * another forwarder has the cursor. -EMSGSIZE asks for another pass at once, with smaller batches.
 * With `refresh`, running processes are sent again.
 */
int forwarder_pass(struct forwarder *forwarder, bool refresh, struct error *error);

/* Whether the last pass left the end of a process for the next to send. */
bool forwarder_holds_an_end(struct forwarder *forwarder);
