/*
 * Some of an event's fields, flattened into bytes that own their text: the set that is present,
 * then for each a number, or a length and its text. Equal values make equal bytes.
 */
#pragma once

#include <string.h>

#include "proto/event.h"

static inline size_t fragment_size(const struct event_view *event, field_set set)
{
    size_t size = sizeof set;
    FOR_EACH_FIELD(id, event->present & set)
        size += sizeof(int64_t) + (field_is_text(id) ? event->values[id].length + 1 : 0);
    return size;
}

static inline void fragment_write(uint8_t *out, const struct event_view *event, field_set set)
{
    set &= event->present;
    out = mempcpy(out, &set, sizeof set);
    FOR_EACH_FIELD(id, set) {
        const struct value *value = &event->values[id];
        out = mempcpy(out, &value->number, sizeof value->number);
        if (field_is_text(id))
            // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): text that is present is set
            out = mempcpy(out, value->text, value->length + 1);
    }
}

/* Replaces the fields of `set` in `event`, which then borrows from the fragment. */
static inline void fragment_read(const uint8_t *in, struct event_view *event, field_set set)
{
    field_set present;
    memcpy(&present, in, sizeof present);
    in += sizeof present;
    event->present = (event->present & ~set) | present;
    FOR_EACH_FIELD(id, present) {
        struct value *value = &event->values[id];
        memcpy(&value->number, in, sizeof value->number);
        in += sizeof value->number;
        if (field_is_text(id)) {
            value->text = (const char *)in;
            in += value->length + 1;
        }
    }
}
