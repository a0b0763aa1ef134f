/* OpenTelemetry's settings, from the environment as its specification has them. */
#pragma once

#include <jansson.h>

#include "client/cli/common/pile.h"
#include "client/cli/net/http.h"

struct otlp_signal {
    bool wanted;
    struct pile url;
    struct pile name; /* the URL without its query, which may hold a secret */
    char **headers;
    size_t n_headers, headers_capacity;
    struct http_request request; /* all but the body */
};

/* Whether any variable names an endpoint. */
bool otlp_has_endpoint(void);

/* That of $XLACT_OTLP_HEADERS_FILE, if it is set. It may be a pipe, so all signals share this. */
int otlp_read_headers_file(struct pile *text, struct error *error);

/*
 * `kind` is "traces" or "logs". `base`, if not NULL, takes the place of every variable that names
 * an endpoint. `headers` is the text of the file, or NULL. It starts zeroed. Bad usage gives
 * -EINVAL, and no message repeats a header.
 */
int otlp_signal_init(struct otlp_signal *signal, const char *kind, const char *base,
                     const char *headers, struct error *error);
void otlp_signal_deinit(struct otlp_signal *signal);

/* Adds those of $OTEL_RESOURCE_ATTRIBUTES and $OTEL_SERVICE_NAME to an object, as text. */
int otlp_read_attributes(json_t *attributes, struct error *error);
