#include "client/cli/fleet/where.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "client/cli/fleet/columns.h"

static void add_equality(struct pile *sql, enum field_id id, const struct value *value)
{
    pile_format(sql, "%s(", column_is_nullable(id) ? "ifNull" : "");
    column_add_name(sql, id);
    pile_format(sql, " = ");
    column_add_value(sql, id, value);
    pile_format(sql, "%s)", column_is_nullable(id) ? ", 0" : "");
}

void where_add_text_test(struct pile *sql, enum field_id field, const char *text)
{
    add_equality(sql, field, &(struct value){text, .length = strlen(text)});
}

static void add_prefix_test(struct pile *sql, enum field_id id, const struct value *prefix)
{
    pile_format(sql, "(substring(`%s`, 1, %zu) = ", fields[id].name, prefix->length);
    column_add_value(sql, id, prefix);
    if (isdigit((unsigned char)prefix->text[prefix->length - 1]))
        pile_format(sql, " AND NOT (substring(`%s`, %zu, 1) BETWEEN '0' AND '9')", fields[id].name,
                    prefix->length + 1);
    pile_format(sql, ")");
}

static void add_match(struct pile *sql, const struct condition *condition)
{
    enum field_id id = condition->field;
    bool is_prefix = condition->test == WIRE__CONDITION__TEST__PREFIX;
    if (!condition->absent) {
        (is_prefix ? add_prefix_test : add_equality)(sql, id, &condition->value);
    } else if (is_prefix) {
        pile_format(sql, "1");
    } else {
        pile_format(sql, "%s(", column_is_string(id) ? "empty" : "isNull");
        column_add_name(sql, id);
        pile_format(sql, ")");
    }
}

static void add_conditions(struct pile *sql, const struct filter *filter, field_set set)
{
    const struct condition *end = filter->conditions + filter->n_conditions;
    FOR_EACH_FIELD(id, filter->tested & set) {
        AUTO_PILE struct pile alternatives = {0};
        for (const struct condition *each = filter->conditions; each < end; each++) {
            if (each->field != id)
                continue;
            bool excludes = each->test == WIRE__CONDITION__TEST__NOT_EQUAL;
            struct pile *to = excludes ? sql : &alternatives;
            pile_format(to, "%s", excludes ? " AND NOT " : alternatives.size ? " OR " : "");
            add_match(to, each);
        }
        if (alternatives.size)
            pile_format(sql, " AND (%s)", alternatives.bytes);
    }
}

/* The group keeps ClickHouse from looking for a part of the pattern by its own reading of it. */
static void add_search(struct pile *sql, const char *pattern)
{
    const char *joint = " AND (";
    FOR_EACH_FIELD(id, field_sets.home[HOME_SUBJECT] | field_sets.home[HOME_SCOPE]) {
        if (!filter_searches(id))
            continue;
        /* An enum's value with no name is its digits. */
        pile_format(sql, "%s(`%s` %s AND match(`%s`, '(?%s-s:", joint, fields[id].name,
                    field_is_text(id) ? "!= ''" : ">= 'A'", fields[id].name,
                    pattern_ignores_case(pattern) ? "i" : "");
        pile_add_escaped(sql, pattern, "\\x");
        pile_format(sql, ")'))");
        joint = " OR ";
    }
    pile_format(sql, ")");
}

/* On the columns in `set`. */
static void add_run(struct pile *sql, const struct run *run, field_set set)
{
    if (!*run->id.text)
        return;
    pile_format(sql, " AND uid = %" PRId64 " AND ", run->uid);
    where_add_text_test(sql, FIELD_RUN, run->id.text);
    if (*run->name.text && set & FIELD_BIT(FIELD_RUN_NAME)) {
        pile_format(sql, " AND ");
        where_add_text_test(sql, FIELD_RUN_NAME, run->name.text);
    }
}

static void add_described(struct pile *sql, const struct where *where)
{
    pile_format(sql, " FROM `%s`.processes FINAL WHERE 1", where->database);
    add_run(sql, &where->run, COLUMNS_OF_PROCESSES);
    add_conditions(sql, &where->filter, field_sets.home[HOME_PROCESS]);

    /* The table is in the order of starts, and FINAL need merge only those of the run. */
    for (int is_end = 0; *where->run.id.text && is_end <= 1; is_end++) {
        pile_format(sql, " AND time_us %s(time_us) FROM `%s`.processes WHERE 1",
                    is_end ? "<= (SELECT max" : ">= (SELECT min", where->database);
        add_run(sql, &where->run, COLUMNS_SHARED);
        pile_format(sql, ")");
    }
}

void where_add_processes(struct pile *sql, const struct where *where)
{
    const struct filter *filter = &where->filter;
    add_described(sql, where);
    if (filter->until_us < INT64_MAX)
        pile_format(sql, " AND time_us <= %" PRId64, filter->until_us);
    if (filter->since_us > INT64_MIN)
        pile_format(sql,
                    " AND (time_us + ifNull(duration_us, 0) >= %" PRId64 " OR (state = 'running'"
                    " AND time_us + ifNull(duration_us, 0) >= %" PRId64 "))",
                    filter->since_us, realtime_us() - SILENCE_MAX_US);
}

/* Repeats of an event are alike, so it may be judged before FINAL has merged them. */
void where_add_events(struct pile *sql, const struct where *where)
{
    const struct filter *filter = &where->filter;
    pile_format(sql,
                " FROM `%s`.events FINAL PREWHERE time_us >= %" PRId64 " AND time_us <= %" PRId64,
                where->database, filter->since_us, filter->until_us);
    add_run(sql, &where->run, COLUMNS_OF_EVENTS);
    add_conditions(sql, filter, COLUMNS_OF_EVENTS);
    if (*where->grep)
        add_search(sql, where->grep);
    if (!*where->run.name.text && !(filter->tested & COLUMNS_DESCRIBING))
        return;
    pile_format(sql, " WHERE (uid, producer) GLOBAL IN (SELECT uid, producer");
    add_described(sql, where);
    pile_format(sql, ")");
}
