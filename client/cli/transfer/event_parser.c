#include "client/cli/transfer/event_parser.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "storage/members.h"

enum {
    NOTICES_MAX = 10,
    DEPTH_MAX = 32,
};

/* An event that has all these was printed by xlact, and what it lacks does not apply to it. */
#define PRINTED_FIELDS \
    (FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_PRODUCER) | FIELD_BIT(FIELD_SEQ) | FIELD_BIT(FIELD_UID))

void event_parser_deinit(struct event_parser *parser)
{
    FOR_EACH_FIELD(id, ALL_FIELDS)
        free(parser->texts[id]);
    json_decref(parser->noticed);
    json_input_deinit(&parser->input);
}

static void leave_out(struct event_parser *parser, const char *key, const char *why)
{
    parser->noticed = parser->noticed ?: json_object();
    if (json_object_size(parser->noticed) == NOTICES_MAX || json_object_get(parser->noticed, key))
        return;
    json_object_set_new_nocheck(parser->noticed, key, json_true());
    struct error words;
    error_format(&words, "the key '%.64s' %s, and is left out", key, why);
    parser->notice(parser, words.text);
}

static int load(const struct token *token, json_t **value, struct error *error)
{
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    AUTO(free) char *valid = table_allocate(text_clean_capacity(token->size, SIZE_MAX / 4));
    size_t size = text_clean(valid, (const uint8_t *)token->text, token->size, SIZE_MAX / 4);
    json_error_t cause;
    *value = json_loadb(valid, size, flags, &cause);
    if (!*value && json_error_code(&cause) == json_error_numeric_overflow)
        *value = json_loadb(valid, size, flags | JSON_DECODE_INT_AS_REAL, &cause);
    return *value ? 0 : fail(error, -EINVAL, "it is not JSON: %s", cause.text);
}

/* jq holds numbers as doubles, which takes the largest integer to just past itself. */
static bool read_whole(const json_t *value, int64_t *number)
{
    double real = json_real_value(value);
    if (!json_is_number(value) || real < -0x1p63 || real > 0x1p63)
        return false;
    *number = json_is_integer(value) ? json_integer_value(value)
              : real == 0x1p63       ? INT64_MAX
                                     : (int64_t)real;
    return json_is_integer(value) || (double)*number == real;
}

/* Text that was cut already has its mark past the limit, and stays as it is. */
static size_t limit_for(const char *text, size_t size, size_t limit)
{
    size_t mark = strlen(TEXT_ELLIPSIS);
    bool was_cut = size > limit && size <= limit + mark &&
                   memcmp(text + size - mark, TEXT_ELLIPSIS, mark) == 0;
    return was_cut ? size : limit;
}

static void write_string(FILE *out, const char *text, size_t size)
{
    char clean[NAME_MAX_BYTES + 2 * sizeof TEXT_ELLIPSIS];
    size_t limit = limit_for(text, size, NAME_MAX_BYTES);
    text_write(out, clean, text_clean(clean, (const uint8_t *)text, size, limit), TEXT_JSON);
}

/* In the daemon's own spelling, whatever a tool has done to it. False if it is too deep. */
static bool write_json(FILE *out, json_t *value, int depth)
{
    int64_t whole;
    if (json_is_string(value))
        write_string(out, json_string_value(value), json_string_length(value));
    else if (read_whole(value, &whole))
        fprintf(out, "%" PRId64, whole);
    else if (!json_is_array(value) && !json_is_object(value))
        json_dumpf(value, out, JSON_ENCODE_ANY);
    if (!json_is_array(value) && !json_is_object(value))
        return true;

    putc(json_is_array(value) ? '[' : '{', out);
    void *place = json_object_iter(value);
    for (size_t i = 0; i < json_array_size(value) + json_object_size(value); i++) {
        fputs(i ? "," : "", out);
        if (place) {
            write_string(out, json_object_iter_key(place), json_object_iter_key_len(place));
            putc(':', out);
        }
        json_t *part = place ? json_object_iter_value(place) : json_array_get(value, i);
        if (depth == DEPTH_MAX || !write_json(out, part, depth + 1))
            return false;
        place = json_object_iter_next(value, place);
    }
    putc(json_is_array(value) ? ']' : '}', out);
    return true;
}

static int set_json(struct event_parser *parser, enum field_id id, json_t *value,
                    struct error *error)
{
    if (!json_is_array(value) && !json_is_object(value))
        return fail(error, -EINVAL, "%s takes an array or an object", fields[id].name);
    free(TAKE(parser->texts[id]));
    size_t size = 0;
    FILE *out = open_memstream(&parser->texts[id], &size);
    if (!out)
        return fail_memory(error);
    bool shallow = write_json(out, value, 0);
    if (fclose(out) != 0)
        return fail_memory(error);
    if (!shallow)
        return fail(error, -E2BIG, "%s is nested more than %d deep", fields[id].name, DEPTH_MAX);
    event_set_text(&parser->event, id, parser->texts[id], size);
    if (id == FIELD_CLUSTERS)
        event_set_number(&parser->event, FIELD_CLUSTER_COUNT, (int64_t)json_array_size(value));
    return 0;
}

static int set_from_text(struct event_parser *parser, enum field_id id, const char *text,
                         size_t size, struct error *error)
{
    if (fields[id].type == TYPE_JSON)
        return set_json(parser, id, NULL, error);
    size_t limit = limit_for(text, size, field_max_bytes(id));
    size_t capacity = text_clean_capacity(size, limit);
    if (capacity > parser->capacities[id]) {
        free(parser->texts[id]);
        parser->texts[id] = table_allocate(parser->capacities[id] = capacity);
    }
    char *clean = parser->texts[id];
    size = text_clean(clean, (const uint8_t *)text, size, limit);
    if (fields[id].type == TYPE_TEXT) {
        event_set_text(&parser->event, id, clean, size);
        return 0;
    }

    /* "yesterday" would be another time at each import. */
    int64_t number = 0;
    bool is_dated = strspn(clean, "0123456789") == 4 && clean[4] && strchr("-/.", clean[4]);
    int r = id != FIELD_TIME || is_dated ? field_parse(id, clean, &number, error) : -EINVAL;
    if (r < 0 && id == FIELD_TIME)
        return fail(error, r, "time takes a date, as in \"2027-01-02T14:00:05Z\", not '%.64s'",
                    clean);
    event_set_number(&parser->event, id, number);
    return r;
}

static int set_from_value(struct event_parser *parser, enum field_id id, json_t *value,
                          struct error *error)
{
    int64_t whole;
    char digits[24];
    const struct token *token = &parser->input.value;
    if (json_is_null(value))
        return 0;
    if (json_is_string(value))
        return set_from_text(parser, id, json_string_value(value), json_string_length(value),
                             error);
    if (fields[id].type == TYPE_JSON)
        return set_json(parser, id, value, error);

    /* A scheduler's job id is text that people write as a number. */
    if (read_whole(value, &whole))
        return set_from_text(parser, id, digits,
                             (size_t)snprintf(digits, sizeof digits, "%" PRId64, whole), error);
    if (fields[id].type == TYPE_TEXT)
        return fail(error, -EINVAL, "%s takes text, not %.64s", fields[id].name, token->text);
    return set_from_text(parser, id, token->text, token->size, error);
}

/* jansson would take several times as long over the values that most events are made of. */
static int set_field(struct event_parser *parser, enum field_id id, struct error *error)
{
    const struct token *token = &parser->input.value;
    int64_t number;
    if (token->is_plain)
        return set_from_text(parser, id, token->text + 1, token->size - 2, error);
    if (fields[id].type == TYPE_BOOLEAN &&
        (strcmp(token->text, "true") == 0 || strcmp(token->text, "false") == 0)) {
        event_set_number(&parser->event, id, *token->text == 't');
        return 0;
    }
    if (fields[id].type == TYPE_INTEGER && isdigit((unsigned char)*token->text) &&
        parse_integer(token->text, &number) == 0) {
        event_set_number(&parser->event, id, number);
        return 0;
    }
    AUTO(json_decref) json_t *value = NULL;
    return load(token, &value, error) ?: set_from_value(parser, id, value, error);
}

static int take_member(struct event_parser *parser, struct error *error)
{
    struct token *key = &parser->input.key;
    AUTO(json_decref) json_t *escaped = NULL;
    int r = key->is_plain ? 0 : load(key, &escaped, error);
    if (r < 0)
        return r;
    key->text[key->size - 1] = '\0';
    const char *name = json_string_value(escaped) ?: key->text + 1;

    /* Those not yet met come first, which for printed events is the next few. */
    field_set met = parser->event.present;
    int id = field_among(EVENT_FIELDS & ~met, name);
    id = id >= 0 ? id : field_among(EVENT_FIELDS & met, name);
    if (id >= 0)
        return set_field(parser, id, error);

    AUTO(json_decref) json_t *value = NULL;
    r = load(&parser->input.value, &value, error);
    if (r == 0)
        leave_out(parser, name, "is not a field of an event");
    return r;
}

static void set_default(struct event_view *event, enum field_id id, int64_t number)
{
    if (!event_has(event, id))
        event_set_number(event, id, number);
}

static void fill_in(struct event_view *event)
{
    if ((event->present & PRINTED_FIELDS) != PRINTED_FIELDS && !event_has(event, FIELD_RUN))
        event_set_text(event, FIELD_RUN, MEMBERS_DEFAULT_RUN, strlen(MEMBERS_DEFAULT_RUN));
    if (!event_has(event, FIELD_UID))
        event_set_number(event, FIELD_UID, geteuid());
    switch (event_number(event, FIELD_KIND)) {
    case KIND_COMPILATION:
        set_default(event, FIELD_COMPILE_COUNT, 1);
        set_default(event, FIELD_CUMULATIVE_COMPILE_TIME_US,
                    event_number(event, FIELD_COMPILE_TIME_US));
        set_default(event, FIELD_USED_PERSISTENT_CACHE, false);
        if (!event_has(event, FIELD_NAME) && event_has(event, FIELD_CLUSTER_NAME))
            event_set_text(event, FIELD_NAME, event->values[FIELD_CLUSTER_NAME].text,
                           event->values[FIELD_CLUSTER_NAME].length);
        break;
    case KIND_REMARK:
        set_default(event, FIELD_WARNING, 0);
        set_default(event, FIELD_COUNT, 1);
        break;
    case KIND_LOSS:
        set_default(event, FIELD_DROPPED, 1);
        break;
    default:
        break;
    }
}

static int finish(struct event_parser *parser, struct error *error)
{
    struct event_view *event = &parser->event;
    if (!event_has(event, FIELD_KIND) || !event_has(event, FIELD_TIME))
        return fail(error, -EINVAL, "the event has no %s",
                    event_has(event, FIELD_KIND) ? "time" : "kind");
    size_t json_bytes = 0;
    FOR_EACH_FIELD(id, event->present & field_sets.json)
        json_bytes += event->values[id].length;
    if (json_bytes > EVENT_MAX_JSON_BYTES)
        return fail(error, -E2BIG, "the event's lists are larger than %s",
                    say_size(EVENT_MAX_JSON_BYTES).text);

    /* A row has room only for the numbers of its own kind. */
    FOR_EACH_FIELD(id, event->present & field_sets.home[HOME_EVENT]) {
        if (!fields[id].measure.slot || fields[id].measure.kind == event_number(event, FIELD_KIND))
            continue;
        event->present &= ~FIELD_BIT(id);
        if (!fields[id].unlisted)
            leave_out(parser, fields[id].name, "belongs to another kind of event");
    }
    fill_in(event);
    return 1;
}

int event_parser_next(struct event_parser *parser, struct error *error)
{
    struct json_input *input = &parser->input;
    parser->event.present = 0;
    int r = json_input_object(input, error);
    parser->line = input->line;
    if (r <= 0)
        return r;
    do
        r = json_input_member(input, error);
    while (r > 0 && (r = take_member(parser, error)) == 0);
    if (r < 0)
        parser->line = input->line;
    return r ?: finish(parser, error);
}
