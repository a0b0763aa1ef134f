/*
 * Readers count on meeting a process's events in the order of their seq: a compilation's start
 * before its end, a first compilation before a second. An event that would break that order waits
 * here, on disk, and its process's stored events are taken out to join it. Failures stick to the
 * db.
 */
#pragma once

#include "storage/writer.h"

void reorder_open(struct db *db);

/* `is_late` if the store has a later event of that process. */
void reorder_hold(struct db *db, int64_t process, const struct event_view *event, bool is_late);

/* Takes out the events of the processes that had a late one. Only with no batch. */
int reorder_recall(struct writer *writer, struct error *error);

/* Gives up all that wait, by time as far as each process's order allows. */
typedef int reorder_taker(void *context, const struct event_view *event, struct error *error);
int reorder_release(struct db *db, reorder_taker *take, void *context, struct error *error);
