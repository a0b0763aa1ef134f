#include "client/cli/output.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "client/cli/common/spelling.h"

int output_parse_format(const char *text, enum format *format, struct error *error)
{
    static const char *const names[] = {"short", "json", "csv"};
    for (*format = 0; *format < ARRAY_LENGTH(names); ++*format)
        if (strcasecmp(text, names[*format]) == 0)
            return 0;
    return fail(error, -EINVAL, "unknown format '%.40s'; choose from short, json, csv", text);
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

    char digits[SPELLING_BYTES];
    bool quoted = json && type != TYPE_INTEGER && type != TYPE_BOOLEAN;
    if (quoted)
        putc_unlocked('"', output->out);
    fputs_unlocked(type == TYPE_TIME ? timestamp_rfc3339(&output->timestamp, value->number)
                                     : spell_field(id, value->number, digits),
                   output->out);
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
