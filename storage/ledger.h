/*
 * Which events a store has, for an intake. The daemon's one mark a process cannot say, since
 * exports have gaps and come in any order. It lives in temporary tables, and failures stick to
 * `db`.
 */
#pragma once

#include "proto/event.h"
#include "storage/db.h"

/* From here up, a seq was made from an event's contents and says nothing of its order. Below twice
 * this, it survives tools that read every number as a double. */
#define LEDGER_MADE_SEQ (INT64_C(1) << 52)

void ledger_open(struct db *db);

/* Enters the stored events of a process, in the blocks that start before `end_id`. */
void ledger_index(struct db *db, int64_t process, int64_t end_id);

/* Returns false if it was there already. */
bool ledger_enter(struct db *db, int64_t process, const struct event_view *event);

/* For an event that has none: the same whenever its input is read, and another for its twin. */
int64_t ledger_make_seq(struct db *db, const struct event_view *event);
void ledger_start_input(struct db *db);

/* A digest of these fields that is the same in every process. */
uint64_t ledger_digest(const struct event_view *event, field_set set);
