#include "client/cli/forward/otlp_reply.h"

#include <stdio.h>
#include <string.h>

#include "client/cli/forward/otlp.pb-c.h"

static struct otlp_reply read_success(const struct http_response *response)
{
    struct otlp_reply reply = {OTLP_TAKEN};
    Otlp__Response *body =
        otlp__response__unpack(NULL, response->size_bytes, (const uint8_t *)response->body);
    if (body && body->partial_success) {
        reply.rejected = body->partial_success->rejected;
        snprintf(reply.message, sizeof reply.message, "%s",
                 body->partial_success->error_message ?: "");
    }
    /* A web page, such as a proxy's to log in on, has taken nothing. */
    if (!body && response->body[strspn(response->body, " \t\r\n")] == '<')
        reply.verdict = OTLP_MISDIRECTED;
    otlp__response__free_unpacked(body, NULL);
    return reply;
}

static enum otlp_verdict judge_failure(int status, bool speaks_otlp)
{
    switch (status) {
    case 429:
    case 502:
    case 503:
    case 504:
        return OTLP_LATER;
    case 413:
        return OTLP_TOO_LARGE;
    case 401:
    case 402:
    case 403:
    case 407:
        return OTLP_FORBIDDEN;
    case 404:
    case 405:
    case 410:
    case 415:
    case 421:
    case 426:
    case 431:
    case 501:
    case 505:
        return OTLP_MISDIRECTED;
    default:
        return status < 400 ? OTLP_MISDIRECTED : speaks_otlp ? OTLP_REJECTED : OTLP_UNCLEAR;
    }
}

struct otlp_reply otlp_read_reply(const struct http_response *response)
{
    if (response->status / 100 == 2)
        return read_success(response);
    Otlp__Refusal *body =
        otlp__refusal__unpack(NULL, response->size_bytes, (const uint8_t *)response->body);
    struct otlp_reply reply = {judge_failure(response->status, body)};

    /* A refusal of credentials may quote them. */
    const char *words = body ? body->message ?: "" : response->body;
    if (reply.verdict != OTLP_FORBIDDEN)
        snprintf(reply.message, sizeof reply.message, "%.*s", (int)strcspn(words, "\r\n"), words);
    otlp__refusal__free_unpacked(body, NULL);
    return reply;
}
