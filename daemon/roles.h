/*
 * What a connection can be. Its hello decides, and the function for that role takes it over. Each
 * returns 0 or -errno; on failure the greeting refuses the connection with the error's text.
 */
#pragma once

#include "daemon/connection.h"

extern const struct role greeting_role, producer_role, reader_role;

int producer_start(struct connection *connection, const Wire__Producer *hello, struct error *error);
int reader_start(struct connection *connection, const Wire__Query *query, struct error *error);
int barrier_start(struct connection *connection, struct error *error);
int vacuum_start(struct connection *connection, const Wire__Vacuum *request, struct error *error);

static inline bool may_bring_events(const struct connection *connection)
{
    return connection->role == &producer_role || connection->role == &greeting_role;
}

bool reader_follows(const struct connection *connection);

/* Refuses with the reason that goes with an error from storage/. */
void refuse_for(struct connection *connection, int code, const struct error *error);
