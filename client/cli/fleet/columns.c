#include "client/cli/fleet/columns.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "client/cli/common/spelling.h"

#define ALWAYS_THERE                                                          \
    (FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_PRODUCER) | FIELD_BIT(FIELD_SEQ) | \
     FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_UID))

enum {
    VARINT_MAX_BYTES = 4, /* enough for the longest text */
};

_Static_assert(EVENT_MAX_JSON_BYTES < 1 << 7 * VARINT_MAX_BYTES, "a length must fit");

bool column_is_string(enum field_id id)
{
    return field_is_text(id) || fields[id].type == TYPE_ENUM;
}

bool column_is_nullable(enum field_id id)
{
    return !column_is_string(id) && !(FIELD_BIT(id) & ALWAYS_THERE);
}

static size_t width_of(enum field_id id)
{
    return fields[id].type == TYPE_BOOLEAN ? 1 : sizeof(int64_t);
}

static const char *type_of(enum field_id id)
{
    return column_is_string(id)              ? "String"
           : fields[id].type == TYPE_BOOLEAN ? "UInt8"
           : fields[id].type == TYPE_HEX     ? "UInt64"
                                             : "Int64";
}

void column_add_name(struct pile *sql, enum field_id id)
{
    pile_format(sql, "`%s%s`", fields[id].name, fields[id].type == TYPE_TIME ? "_us" : "");
}

static struct value string_of(enum field_id id, const struct value *value,
                              char digits[static SPELLING_BYTES])
{
    if (field_is_text(id))
        return *value;
    const char *text = spell_field(id, value->number, digits);
    return (struct value){text, .length = strlen(text)};
}

void column_add_value(struct pile *sql, enum field_id id, const struct value *value)
{
    char digits[SPELLING_BYTES];
    if (column_is_string(id)) {
        pile_format(sql, "'");
        pile_add_escaped(sql, string_of(id, value, digits).text, "\\x");
        pile_format(sql, "'");
    } else {
        pile_format(sql, fields[id].type == TYPE_HEX ? "%" PRIu64 : "%" PRId64, value->number);
    }
}

void columns_add_names(struct pile *sql, field_set set)
{
    FOR_EACH_FIELD(id, set) {
        column_add_name(sql, id);
        pile_format(sql, "%s", set >> id > 1 ? ", " : "");
    }
}

void columns_add_definitions(struct pile *sql, field_set set)
{
    FOR_EACH_FIELD(id, set) {
        column_add_name(sql, id);
        pile_format(sql, column_is_nullable(id) ? " Nullable(%s)%s" : " %s%s", type_of(id),
                    set >> id > 1 ? ", " : "");
    }
}

static char *write_string(char *out, struct value string)
{
    size_t rest = string.length;
    for (; rest >= 0x80; rest >>= 7)
        *out++ = (char)(rest | 0x80);
    *out++ = (char)rest;
    return mempcpy(out, string.text, string.length);
}

void columns_write_row(struct pile *rows, const struct event_view *event, field_set set)
{
    char digits[SPELLING_BYTES];
    size_t bound = N_FIELDS * 64; /* an enum's name, or a number, or a length */
    FOR_EACH_FIELD(id, event->present & set & field_sets.text)
        bound += event->values[id].length;

    char *out = pile_room(rows, bound);
    FOR_EACH_FIELD(id, set) {
        if (!event_has(event, id) && !(FIELD_BIT(id) & ALWAYS_THERE)) {
            *out++ = (char)column_is_nullable(id); /* NULL, or a length of 0 */
        } else if (column_is_string(id)) {
            out = write_string(out, string_of(id, &event->values[id], digits));
        } else {
            if (column_is_nullable(id))
                *out++ = 0;
            uint64_t number = htole64((uint64_t)event_number(event, id));
            out = mempcpy(out, &number, width_of(id));
        }
    }
    rows->size = (size_t)(out - rows->bytes);
}

/* Steps over a row, and leaves its strings as they came. */
static ssize_t read_values(const uint8_t *start, const uint8_t *end, field_set set,
                           struct event_view *event, field_set *strings)
{
    const uint8_t *in = start;
    event->present = *strings = 0;
    FOR_EACH_FIELD(id, set) {
        bool is_string = column_is_string(id);
        size_t size = is_string ? 0 : width_of(id);
        for (int i = 0; is_string && (i == 0 || in[-1] & 0x80); i++) {
            if (in == end || i == VARINT_MAX_BYTES)
                return in == end ? 0 : -EBADMSG;
            size |= (size_t)(*in++ & 0x7f) << 7 * i;
        }
        if (!is_string && !(FIELD_BIT(id) & ALWAYS_THERE)) {
            if (in == end || *in > 1)
                return in == end ? 0 : -EBADMSG;
            size = *in++ ? 0 : size;
        }
        if (size > (size_t)(end - in))
            return size > EVENT_MAX_JSON_BYTES ? -EBADMSG : 0;
        if (size > 0 && is_string) {
            event->values[id] = (struct value){(const char *)in, .length = size};
            *strings |= FIELD_BIT(id);
        } else if (size > 0) {
            uint64_t number = *in;
            if (size > 1)
                memcpy(&number, in, sizeof number);
            event_set_number(event, id, (int64_t)(size > 1 ? le64toh(number) : number));
        }
        in += size;
    }
    return in - start;
}

ssize_t columns_read_row(const char *bytes, size_t size, field_set set, struct event_view *event,
                         struct pile *texts)
{
    field_set strings;
    const uint8_t *start = (const uint8_t *)bytes;
    ssize_t taken = read_values(start, start + size, set, event, &strings);
    if (taken <= 0 || !texts)
        return taken;

    /* Anyone who may insert may have written it. */
    texts->size = 0;
    char *out = pile_room(texts, text_clean_capacity((size_t)taken, SIZE_MAX) + N_FIELDS);
    FOR_EACH_FIELD(id, strings) {
        const struct value raw = event->values[id];
        size_t length = text_clean(out, (const uint8_t *)raw.text, raw.length, 3 * raw.length + 1);
        int64_t number = 0;
        struct error from_a_newer_xlact;
        if (field_is_text(id))
            event_set_text(event, id, out, length);
        else if (field_parse(id, out, &number, &from_a_newer_xlact) == 0 || id == FIELD_KIND)
            event_set_number(event, id, number);
        out += length + 1;
    }
    return taken;
}
