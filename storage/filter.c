#include "storage/filter.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int refuse_unknown(struct error *error)
{
    return fail(error, -EINVAL,
                "the query uses a filter that this xlactd (" XLACT_VERSION
                ") does not know; upgrade the daemon");
}

static int read_condition(const Wire__Condition *from, struct condition *to, struct error *error)
{
    if (from->base.n_unknown_fields || (unsigned)from->test > WIRE__CONDITION__TEST__PREFIX)
        return refuse_unknown(error);
    int field = field_find(from->field, error);
    if (field < 0)
        return field;

    *to = (struct condition){.field = field, .test = from->test, .absent = !*from->value};
    if (field_is_text(to->field)) {
        to->value = (struct value){.text = strdup(from->value), .length = strlen(from->value)};
        return to->value.text ? 0 : fail_memory(error);
    }
    if (from->test == WIRE__CONDITION__TEST__PREFIX)
        return fail(error, -EINVAL, "%s is not text, so it has no prefix", fields[field].name);
    return to->absent ? 0 : field_parse(to->field, from->value, &to->value.number, error);
}

int filter_init(struct filter *filter, const Wire__Query *query, struct error *error)
{
    *filter = (struct filter){.since_us = query->since_us ?: INT64_MIN,
                              .until_us = query->until_us ?: INT64_MAX};
    if (query->base.n_unknown_fields || (query->after && query->after->base.n_unknown_fields) ||
        (query->last && query->last->base.n_unknown_fields))
        return refuse_unknown(error);
    if (query->n_conditions > FILTER_MAX_CONDITIONS)
        return fail(error, -EINVAL, "a query may have at most %d conditions",
                    FILTER_MAX_CONDITIONS);

    filter->conditions = calloc(query->n_conditions + 1, sizeof *filter->conditions);
    if (!filter->conditions)
        return fail_memory(error);
    for (size_t i = 0; i < query->n_conditions; i++) {
        int r = read_condition(query->conditions[i], &filter->conditions[i], error);
        if (r < 0)
            return r;
        filter->tested |= FIELD_BIT(filter->conditions[filter->n_conditions++].field);
    }
    return *query->grep ? pattern_new(query->grep, &filter->pattern, error) : 0;
}

void filter_deinit(struct filter *filter)
{
    for (size_t i = 0; i < filter->n_conditions; i++)
        free((char *)filter->conditions[i].value.text);
    free(filter->conditions);
    pattern_free(filter->pattern);
    *filter = (struct filter){0};
}

/* A prefix that ends in a number takes all of it: "step 8" is not a prefix of "step 81". */
static bool has_prefix(const struct value *value, const struct value *prefix)
{
    size_t length = prefix->length;
    return value->length >= length && memcmp(value->text, prefix->text, length) == 0 &&
           !(isdigit((unsigned char)prefix->text[length - 1]) &&
             isdigit((unsigned char)value->text[length]));
}

static bool matches(const struct condition *condition, const struct event_view *event)
{
    const struct value *value = &event->values[condition->field], *wanted = &condition->value;
    bool prefix = condition->test == WIRE__CONDITION__TEST__PREFIX;
    if (condition->absent || !event_has(event, condition->field))
        return condition->absent && (prefix || !event_has(event, condition->field));
    if (!field_is_text(condition->field))
        return value->number == wanted->number;
    if (prefix)
        return has_prefix(value, wanted);
    return value->length == wanted->length && memcmp(value->text, wanted->text, value->length) == 0;
}

bool filter_passes(const struct filter *filter, const struct event_view *event, field_set set)
{
    field_set asked = 0, found = 0;
    for (size_t i = 0; (filter->tested & set) && i < filter->n_conditions; i++) {
        const struct condition *condition = &filter->conditions[i];
        field_set bit = FIELD_BIT(condition->field) & set;
        if (!bit)
            continue;
        if (condition->test != WIRE__CONDITION__TEST__NOT_EQUAL) {
            asked |= bit;
            found |= matches(condition, event) ? bit : 0;
        } else if (matches(condition, event)) {
            return false;
        }
    }
    return asked == found;
}

bool filter_names_user(const struct filter *filter, int64_t *uid)
{
    for (size_t i = 0; i < filter->n_conditions; i++) {
        const struct condition *condition = &filter->conditions[i];
        if (condition->field == FIELD_UID && condition->test == WIRE__CONDITION__TEST__EQUAL) {
            *uid = condition->value.number;
            return true;
        }
    }
    return false;
}

int filter_finds(const struct filter *filter, const struct event_view *event, field_set set)
{
    int found = !filter->pattern;
    FOR_EACH_FIELD(id, filter->pattern ? event->present & set : 0) {
        const struct value *value = &event->values[id];
        if (!filter_searches(id))
            continue;
        const char *text = field_is_text(id) ? value->text : field_choice(id, value->number);
        if (text)
            found = pattern_search(filter->pattern, text,
                                   field_is_text(id) ? value->length : strlen(text));
        if (found)
            break;
    }
    return found;
}
