#include "proto/change.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define OF_TRACES " traces took "

const char *cause_name(int cause)
{
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&compiler__explanation__cause__descriptor, cause);
    return value ? value->name : NULL;
}

void change_describe(struct words *words, int cause, const char *what, const char *where)
{
    switch (cause) {
    case COMPILER__EXPLANATION__CAUSE__config:
        words_add(words, "setting `%s` changed", what);
        break;
    case COMPILER__EXPLANATION__CAUSE__guard:
        if (*what)
            words_add(words, "a guard on `%s` failed", what);
        else
            words_add(words, "a guard failed");
        break;
    default:
        words_add(words, "%s of `%s` changed%s%s", cause_name(cause) ?: "something", what,
                  *where ? " on " : "", where);
    }
}

void storm_describe(struct words *words, bool of_traces, int count, int64_t time_us)
{
    words_add(words, "%d%s%" PRId64 " ms", count, of_traces ? OF_TRACES : " compilations took ",
              time_us / 1000);
}

int64_t storm_trace_time_us(const char *remark)
{
    const char *rest = remark + strspn(remark, "0123456789");
    if (rest == remark || strncmp(rest, OF_TRACES, strlen(OF_TRACES)) != 0)
        return -1;
    int64_t time_ms = strtoll(rest + strlen(OF_TRACES), NULL, 10);
    return time_ms >= 0 && time_ms < INT64_MAX / 1000 ? time_ms * 1000 : -1;
}
