/* A ClickHouse server and one database in it, over HTTP. One request at a time. */
#pragma once

#include "client/cli/common/pile.h"
#include "client/cli/net/http.h"

/* It starts zeroed. */
struct clickhouse {
    struct pile name;    /* with no secret in it */
    struct pile address; /* ends where another parameter can go */
    char database[128];
    const char *user;
    struct pile password;
    struct http *http;
    struct http_response response;
};

/* Reads the URL, and the credentials in the environment. Asks nothing of the server. */
int clickhouse_init(struct clickhouse *server, const char *url, struct error *error);

/* Another connection. The password is not read again, since its file may be a pipe. */
int clickhouse_init_like(struct clickhouse *server, const struct clickhouse *other,
                         struct error *error);
void clickhouse_deinit(struct clickhouse *server);

/* Refuses a name that would need escaping between backquotes or quotes. */
int clickhouse_check_name(const char *what, const char *name, struct error *error);

/*
 * Each of these fails as http_post() does, or with -EACCES for the credentials, -ENOENT for a table
 * that is missing, or -EREMOTEIO for any other refusal.
 */

int clickhouse_run(struct clickhouse *server, const char *statement, struct error *error);

/* Of a SELECT that gives one. */
int clickhouse_number(struct clickhouse *server, const char *statement, int64_t *number,
                      struct error *error);

/* Returns when every shard has the rows. */
int clickhouse_insert(struct clickhouse *server, const char *statement, const struct pile *rows,
                      struct error *error);

/* Hands on the answer as it comes. */
int clickhouse_select(struct clickhouse *server, const char *statement,
                      bool (*receive)(void *context, const uint8_t *bytes, size_t size),
                      void *context, struct error *error);

/* Turns the server's account of a failure into ours. */
int clickhouse_fail(const struct clickhouse *server, const char *account, struct error *error);
