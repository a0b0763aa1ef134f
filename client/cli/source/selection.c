#include "client/cli/source/selection.h"

#include <errno.h>
#include <string.h>

#include "base/timestamp.h"

const struct flag selection_flags[] = {
    {"name", FLAG_NAME, "NAME", "Of the function, cluster, pass or op"},
    {"run", FLAG_RUN, "ID|NAME|last", "One run"},
    {"pid", FLAG_PID, "PID", "One process"},
    {"annotation", FLAG_ANNOTATION, "PREFIX", "With an annotation that starts so: train::step"},
    {"since", 'S', "TIME", "From then on: '2027-01-02 14:00', -2h, yesterday"},
    {"until", 'U', "TIME", "Up to then"},
    {"grep", 'g', "PATTERN", "In names, messages and annotations; a capital makes case count"},
    {0},
};

void selection_init(struct selection *selection)
{
    selection->query = (Wire__Query)WIRE__QUERY__INIT;
    selection->query.conditions = selection->pointers;
    selection->tested = selection->wanted = selection->unread = 0;
}

void selection_copy(struct selection *copy, const struct selection *selection)
{
    *copy = *selection;
    copy->query.conditions = copy->pointers;
    for (size_t i = 0; i < copy->query.n_conditions; i++)
        copy->pointers[i] = &copy->conditions[i];
}

#define NAMING_FIELDS                                                          \
    (FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_RUN_NAME) | FIELD_BIT(FIELD_PID) | \
     FIELD_BIT(FIELD_PRODUCER))

void selection_init_from(struct selection *to, const Wire__Query *from, field_set set)
{
    selection_init(to);
    for (size_t i = 0; i < from->n_conditions; i++) {
        const Wire__Condition *condition = from->conditions[i];
        int field = field_among(set, condition->field);
        struct error cannot_be;
        if (field >= 0)
            selection_add(to, field, condition->test, condition->value, &cannot_be);
    }
}

void selection_widen(struct selection *wide, const struct selection *selection)
{
    selection_init_from(wide, &selection->query, field_sets.home[HOME_PROCESS]);
    wide->query.run = selection->query.run;
    wide->query.run_name = selection->query.run_name;
    if (!*selection->query.run) {
        wide->query.since_us = selection->query.since_us;
        wide->query.until_us = selection->query.until_us;
    }
}

void selection_for_other_run(struct selection *other, const struct selection *selection)
{
    selection_init_from(other, &selection->query, EVENT_FIELDS & ~NAMING_FIELDS);
    other->query.grep = selection->query.grep;
}

bool selection_is_narrower_than_processes(const struct selection *selection)
{
    return *selection->query.grep || selection->tested & ~field_sets.home[HOME_PROCESS];
}

bool selection_is_bounded(const struct selection *selection)
{
    const Wire__Query *query = &selection->query;
    return *query->run || query->since_us || query->until_us || query->after ||
           (selection->wanted & NAMING_FIELDS);
}

int selection_add(struct selection *selection, enum field_id field, Wire__Condition__Test test,
                  const char *value, struct error *error)
{
    size_t count = selection->query.n_conditions;
    if (count == FILTER_MAX_CONDITIONS)
        return fail(error, -E2BIG, "there may be at most %d conditions", FILTER_MAX_CONDITIONS);
    int64_t number;
    if (!field_is_text(field) && *value && field_parse(field, value, &number, error) < 0)
        return -EINVAL;

    Wire__Condition *condition = selection->pointers[count] = &selection->conditions[count];
    *condition = (Wire__Condition)WIRE__CONDITION__INIT;
    condition->field = (char *)fields[field].name;
    condition->test = test;
    condition->value = (char *)value;
    selection->query.n_conditions++;
    selection->tested |= FIELD_BIT(field);
    if ((test == WIRE__CONDITION__TEST__NOT_EQUAL) == !*value)
        selection->wanted |= FIELD_BIT(field);
    return 0;
}

int selection_add_kind(struct selection *selection, Wire__Condition__Test test,
                       enum event_kind kind, struct error *error)
{
    return selection_add(selection, FIELD_KIND, test, field_choice(FIELD_KIND, kind), error);
}

static int take_match(struct selection *selection, char *match, struct error *error)
{
    char *equals = strchr(match, '=');
    if (!equals || equals == match)
        return fail(error, -EINVAL, "'%.80s' is neither FIELD=VALUE nor FIELD!=VALUE", match);
    bool negated = equals[-1] == '!';
    equals[-negated] = '\0';
    int field = field_find(match, error);
    if (field == FIELD_TIME)
        return fail(error, -EINVAL, "select a time with --since and --until");
    if (field < 0)
        return field;
    return selection_add(selection, field,
                         negated ? WIRE__CONDITION__TEST__NOT_EQUAL : WIRE__CONDITION__TEST__EQUAL,
                         equals + 1, error);
}

/* 0 would mean no bound, and nothing is stored from so long ago. */
static int take_time(const char *text, int64_t *time_us, struct error *error)
{
    int r = timestamp_parse(text, time_us, error);
    *time_us = *time_us ?: -1;
    return r;
}

/* The short format's own labels are taken too. */
static const char *kind_named(const char *word)
{
    return strcasecmp(word, "compile") == 0   ? "compilation"
           : strcasecmp(word, "cluster") == 0 ? "clustering"
           : strcasecmp(word, "lost") == 0    ? "loss"
                                              : word;
}

int selection_take(struct selection *selection, int flag, char *value, struct error *error)
{
    const Wire__Condition__Test equal = WIRE__CONDITION__TEST__EQUAL;
    int r = 0;
    if (!*value && flag != FLAG_ARGUMENT)
        return fail(error, -EINVAL, "the value is empty");
    switch (flag) {
    case FLAG_KIND:
        for (const char *kind; r == 0 && (kind = strsep(&value, ", "));)
            r = *kind ? selection_add(selection, FIELD_KIND, equal, kind_named(kind), error) : 0;
        return r;
    case FLAG_NAME:
        return selection_add(selection, FIELD_NAME, equal, value, error);
    case FLAG_PID:
        return selection_add(selection, FIELD_PID, equal, value, error);
    case FLAG_ANNOTATION:
        return selection_add(selection, FIELD_ANNOTATION, WIRE__CONDITION__TEST__PREFIX, value,
                             error);
    case FLAG_RUN:
        selection->query.run = value;
        return 0;
    case 'S':
        return take_time(value, &selection->query.since_us, error);
    case 'U':
        return take_time(value, &selection->query.until_us, error);
    case 'g':
        selection->query.grep = value;
        return 0;
    default:
        return take_match(selection, value, error);
    }
}

int selection_check(const struct selection *selection, struct error *error)
{
    struct filter filter;
    int r = filter_init(&filter, &selection->query, error);
    if (r == 0 && filter.since_us > filter.until_us)
        r = fail(error, -EINVAL, "--since is later than --until");
    filter_deinit(&filter);
    return r;
}
