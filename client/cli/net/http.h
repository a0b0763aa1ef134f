/*
 * HTTP out. libcurl brings dozens of libraries, so it lives in a module that is loaded only by a
 * command that needs it. TLS is always verified, and no redirect is followed. One thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    HTTP_KEPT_BYTES = 64 << 10,
};

struct http_request {
    const char *url;
    const char *const *headers;              /* "Name: value", ending in NULL; optional */
    const char *user, *password;             /* optional */
    const char *ca_file;                     /* else $SSL_CERT_FILE, else the system's */
    const char *certificate_file, *key_file; /* the client's own; optional */

    const void *body;
    size_t size_bytes;
    bool gzip;
    int timeout_ms; /* for the whole exchange; 0 is for ever */

    /* Optional. Takes a 2xx response's body as it comes, in place of `body`. False ends it. */
    bool (*receive)(void *context, const uint8_t *bytes, size_t size);
    void *context;
};

struct http_response {
    int status;
    int64_t retry_after_s; /* from Retry-After in either form; 0 with none */
    size_t size_bytes;
    char body[HTTP_KEPT_BYTES + 1]; /* its start, and a NUL */
};

/* Keeps its connection between requests. */
struct http;

int http_new(struct http **made, struct error *error);
void http_free(struct http *http);

/*
 * Returns 0 for a response with any status. Otherwise -ECANCELED if receive() ended it,
 * -EKEYREJECTED if TLS could not be verified or set up, and -ECONNABORTED for the rest.
 */
int http_post(struct http *http, const struct http_request *request, struct http_response *response,
              struct error *error);

/*
 * Refuses, with -EINVAL and without repeating it, a URL that is not http or https, or that has a
 * user or a password, which any process list would show.
 */
int http_check_url(const char *url, struct error *error);
