/*
 * Batches of events and processes, on their way to a fleet's ClickHouse. Sending anything again is
 * harmless: an event is known there by its uid, producer and seq, and a process by the first two.
 */
#pragma once

#include "proto/event.h"

struct upload;

/* Asks nothing of the server. `cluster` is NULL for one server. Bad usage gives -EINVAL. */
int upload_new(const char *url, const char *cluster, struct upload **made, struct error *error);
void upload_free(struct upload *upload);

/* The server and the database. It has no secret, and is the same however the URL was spelt. */
const char *upload_name(const struct upload *upload);

/* An event needs its uid, producer, seq, time and kind. */
void upload_add_event(struct upload *upload, const struct event_view *event);

/*
 * A row as storage/roster.h gives it. Readers take all that describes a process from the one that
 * was added last, except that nothing replaces a complete one but another. They believe its state,
 * its `dropped`, and its `evicted` as the number of events that are missing at the far end.
 */
void upload_add_process(struct upload *upload, const struct event_view *process);

/* Then it is to be sent before more is added. */
bool upload_is_full(const struct upload *upload);

/*
 * Creates the schema if it is missing, even for an empty batch, and inserts the events, then the
 * processes. After a failure it holds what is still to be sent. -EACCES means that the server
 * refuses the credentials, and -EKEYREJECTED that TLS could not be verified. -EMSGSIZE is a
 * proxy's refusal of the batch's size, and then the batch is forgotten.
 */
int upload_send(struct upload *upload, struct error *error);
