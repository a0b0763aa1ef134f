/*
 * One other host's store, or its spool, as rows to be taken one at a time. It reads a batch, and
 * hands that out only once storage/afar.h vouches for it. If the writer got in the way, it opens
 * the store again and goes on from its place.
 */
#pragma once

#include "storage/neighbours.h"
#include "storage/scan.h"

struct strand;

struct strand *strand_new(const struct neighbours *neighbours, const struct host_tag *tag,
                          bool is_spool);
void strand_free(struct strand *strand);

/* Tells a store's strand of its host's spool, so that nothing comes from both. */
void strand_set_spool(struct strand *strand, struct strand *spool);

/* Finds out whether its running processes really are, which may take a few seconds. */
void strand_check_life(struct strand *strand);

/* Borrows what the query points to. If `resumes`, it takes up where its last query for events
 * ended. */
void strand_start(struct strand *strand, const Wire__Query *query, bool resumes);

/* Makes the next row its head. Returns 1, 0 at the end, or -errno: -EAGAIN if it is never still. */
int strand_advance(struct strand *strand, struct error *error);
const struct row *strand_head(const struct strand *strand);

/* Gives up its descriptors, where it can. It then sees the store as that is when it next reads. */
void strand_close(struct strand *strand);
