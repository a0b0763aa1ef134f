/* What an event is in OpenTelemetry's terms. Each function packs one message onto a pile. */
#pragma once

#include <jansson.h>

#include "client/cli/common/pile.h"
#include "client/cli/forward/otlp.pb-c.h"
#include "proto/event.h"

enum otlp_kind {
    OTLP_LOGS,
    OTLP_TRACES,
    OTLP_KINDS, /* of an event that is neither */
};

enum otlp_kind otlp_kind_of(const struct event_view *event);

/* The event's process. `overrides` is an object of text. */
void otlp_pack_resource(struct pile *out, const struct event_view *event, json_t *overrides);

/* `start_seq` is what lineage_follow() gave. */
void otlp_pack_span(struct pile *out, const struct event_view *event, int64_t start_seq);

/* An event, or the row of a process whose record is not whole. */
void otlp_pack_log(struct pile *out, const struct event_view *event);

void otlp_pack(struct pile *out, const ProtobufCMessage *message);
