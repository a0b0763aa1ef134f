/* What a receiver's answer means, by OpenTelemetry's specification. */
#pragma once

#include "client/cli/net/http.h"

enum otlp_verdict {
    OTLP_TAKEN, /* perhaps in part */
    OTLP_LATER, /* the same request is to be sent again */
    OTLP_TOO_LARGE,
    OTLP_REJECTED,    /* for what it holds */
    OTLP_UNCLEAR,     /* likewise, unless an empty request is rejected too */
    OTLP_FORBIDDEN,   /* the credentials are refused */
    OTLP_MISDIRECTED, /* nothing there takes such requests */
};

struct otlp_reply {
    enum otlp_verdict verdict;
    int64_t rejected;  /* of one that was taken in part */
    char message[300]; /* the receiver's own words, or "" */
};

struct otlp_reply otlp_read_reply(const struct http_response *response);
