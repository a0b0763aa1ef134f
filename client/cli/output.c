#include "client/cli/output.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"

int output_parse_format(const char *text, enum format *format, struct error *error)
{
    static const char *const names[] = {"short", "json", "csv"};
    for (*format = 0; *format < ARRAY_LENGTH(names); ++*format)
        if (strcasecmp(text, names[*format]) == 0)
            return 0;
    return fail(error, -EINVAL, "unknown format '%.40s'; choose from short, json, csv", text);
}

/* With printf, the numbers alone take longer than all the rest of a query. */
static const char *decimal(int64_t number, char digits[static 24])
{
    char *at = digits + 23;
    *at = '\0';
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    return at;
}

/* Of a field that is not text. None of these needs escaping. */
static const char *spell(struct output *output, enum field_id id, int64_t number,
                         char digits[static 24])
{
    switch (fields[id].type) {
    case TYPE_BOOLEAN:
        return number ? "true" : "false";
    case TYPE_TIME:
        return timestamp_rfc3339(&output->timestamp, number);
    case TYPE_HEX:
        snprintf(digits, 24, "%016" PRIx64, (uint64_t)number);
        return digits;
    case TYPE_ENUM:
        return field_choice(id, number) ?: decimal(number, digits);
    default:
        return decimal(number, digits);
    }
}

void output_value(struct output *output, enum field_id id, const struct value *value)
{
    enum field_type type = fields[id].type;
    bool json = output->format == FORMAT_JSON;
    if (field_is_text(id)) {
        enum text_style style = json ? type == TYPE_JSON ? TEXT_JSON_CODE : TEXT_JSON
                                : output->format == FORMAT_CSV ? TEXT_CSV
                                                               : TEXT_TERMINAL;
        text_write(output->out, value->text, value->length, style);
        return;
    }

    char digits[24];
    bool quoted = json && type != TYPE_INTEGER && type != TYPE_BOOLEAN;
    if (quoted)
        putc_unlocked('"', output->out);
    fputs_unlocked(spell(output, id, value->number, digits), output->out);
    if (quoted)
        putc_unlocked('"', output->out);
}

void output_begin(struct output *output)
{
    if (output->format != FORMAT_CSV)
        return;
    FOR_EACH_FIELD(id, field_sets.listed)
        fprintf(output->out, "%s%s", id == 0 ? "" : ",", fields[id].name);
    putc_unlocked('\n', output->out);
}

static void write_json(struct output *output, const struct event_view *event)
{
    FILE *out = output->out;
    char separator = '{';
    FOR_EACH_FIELD(id, event->present & field_sets.listed) {
        putc_unlocked(separator, out);
        putc_unlocked('"', out);
        fputs_unlocked(fields[id].name, out);
        putc_unlocked('"', out);
        putc_unlocked(':', out);
        output_value(output, id, &event->values[id]);
        separator = ',';
    }
    putc_unlocked('}', out);
}

static void write_csv(struct output *output, const struct event_view *event)
{
    FOR_EACH_FIELD(id, field_sets.listed) {
        if (id > 0)
            putc_unlocked(',', output->out);
        if (event_has(event, id))
            output_value(output, id, &event->values[id]);
    }
}

void output_event(struct output *output, const struct event_view *event)
{
    if (output->format == FORMAT_JSON)
        write_json(output, event);
    else if (output->format == FORMAT_CSV)
        write_csv(output, event);
    else
        output_short_event(output, event);
    putc_unlocked('\n', output->out);
}
