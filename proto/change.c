#include "proto/change.h"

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
