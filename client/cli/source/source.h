/* Runs a query, through a daemon or on a file. Its rows reach the consumer the same either way. */
#pragma once

#include "client/cli/source/remote.h"
#include "proto/row.h"
#include "storage/store.h"

struct consumer {
    struct sink sink; /* false from its row() ends the query */

    /* Optional: all that has come so far has been passed on, and more is being waited for. */
    void (*pause)(struct consumer *consumer);

    field_set unread; /* a source may leave these out */

    bool has_cursor;
    Wire__Cursor cursor; /* after the last row that was passed on */
};

/* Any way to ask a query, for those who need not know which. */
typedef int source_asker(void *context, const Wire__Query *query, struct consumer *consumer,
                         struct error *error);

/*
 * One that follows goes on, across restarts of the daemon, until a signal that has a handler gives
 * -EINTR. Such signals may be blocked: they are let in while it waits.
 */
int source_ask_daemon(struct remote *remote, const Wire__Query *query, struct consumer *consumer,
                      struct error *error);
int source_read_file(const char *path, const Wire__Query *query, struct consumer *consumer,
                     struct error *error);
int source_read_store(struct store *store, const Wire__Query *query, struct consumer *consumer,
                      struct error *error);

/* The same for a store that only this process adds to, which `feed` does while a query follows. */
typedef int store_feeder(void *context, struct error *error);
int source_read_fed_store(struct store *store, store_feeder *feed, void *context,
                          const Wire__Query *query, struct consumer *consumer, struct error *error);

/* Between two looks of a query that follows. It lets signals in, and gives -EINTR for one. */
int source_rest(struct consumer *consumer, int64_t duration_ns, struct error *error);

/* A sink's notice(): for stderr, and for nobody. */
void source_say_notice(struct sink *sink, const char *message);
void source_ignore_notice(struct sink *sink, const char *message);
