#include "client/cli/misspelling.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/study/run_facts.h"
#include "client/cli/study/scopes.h"

enum {
    SLIP_MIN_LETTERS = 4, /* shorter words are all alike */
    WORD_MAX_BYTES = 256,
};

enum likeness {
    UNLIKE,
    ALIKE,
    SAME,
};

/* A name that was given, and the most that the record has like it. */
struct given {
    const char *option, *text;
    enum likeness (*compare)(const char *given, const char *recorded);
    enum likeness best;
    json_t *example;
};

struct search {
    struct consumer consumer;
    enum field_id field;
    struct given given[FILTER_MAX_CONDITIONS + BUDGET_LIST_MAX + 1];
    size_t count;
};

/* In lower case, and with a blank for each ASCII character that is no letter or digit. */
static size_t fold(char word[static WORD_MAX_BYTES], const char *text, size_t length)
{
    length = MIN(length, WORD_MAX_BYTES - 1);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        word[i] = (char)(!isascii(byte) ? byte : isalnum(byte) ? tolower(byte) : ' ');
    }
    word[length] = '\0';
    return length;
}

/*
 * Letter case, separators, and one letter left out, added, or swapped with the next. A wrong letter
 * counts only inside a word, since names such as stage_a and stage_b differ so on purpose.
 */
static bool is_slip(const char *given, size_t given_length, const char *meant, size_t meant_length)
{
    char a[WORD_MAX_BYTES], b[WORD_MAX_BYTES];
    size_t m = fold(a, given, given_length), n = fold(b, meant, meant_length), i = 0;
    while (a[i] && a[i] == b[i])
        i++;
    if (a[i] == b[i])
        return true;
    const char *longer = m > n ? a + i : b + i, *shorter = m > n ? b + i : a + i;
    if (i == 0 || MAX(m, n) < SLIP_MIN_LETTERS || isdigit((unsigned char)*longer) ||
        isdigit((unsigned char)*shorter))
        return false;
    if (m != n)
        return strcmp(longer + 1, shorter) == 0;
    if (a[i] == b[i + 1] && a[i + 1] == b[i] && strcmp(a + i + 2, b + i + 2) == 0)
        return true;
    return islower((unsigned char)a[i - 1]) && islower((unsigned char)a[i + 1]) &&
           strcmp(a + i + 1, b + i + 1) == 0;
}

static enum likeness compare_words(const char *given, size_t given_length, const char *recorded,
                                   size_t length)
{
    if (given_length == length && memcmp(given, recorded, length) == 0)
        return SAME;
    return is_slip(given, given_length, recorded, length) ? ALIKE : UNLIKE;
}

static enum likeness compare_names(const char *given, const char *recorded)
{
    return compare_words(given, strlen(given), recorded, strlen(recorded));
}

/* With the outermost scopes of the annotation. Only the last may leave its number out. */
static enum likeness compare_outermost(const char *given, const char *annotation)
{
    enum likeness likeness = SAME;
    for (struct scope_name ours, theirs; likeness != UNLIKE && scope_next(&given, &ours);) {
        if (!scope_next(&annotation, &theirs) ||
            (ours.digits && scope_number(&ours) != scope_number(&theirs)))
            return UNLIKE;
        enum likeness word = compare_words(ours.text, ours.length, theirs.text, theirs.length);
        likeness = MIN(likeness, word);

        /* The same number may have another separator, or zeros before it. */
        if (ours.digits ? strncmp(ours.digits - 1, theirs.digits - 1,
                                  1 + strspn(ours.digits, "0123456789")) != 0
                        : theirs.digits && *given)
            likeness = MIN(likeness, ALIKE);
    }
    return likeness;
}

static enum likeness compare_scopes(const char *given, const char *annotation)
{
    enum likeness best = UNLIKE;
    for (struct scope_name scope; *annotation; scope_next(&annotation, &scope)) {
        enum likeness here = compare_outermost(given, annotation);
        best = MAX(best, here);
    }
    return best;
}

/* Its number is a bound, and no part of its name. */
static enum likeness compare_warm_up(const char *given, const char *annotation)
{
    AUTO(free) char *name = scopes_generalize(given);
    return compare_scopes(name, annotation);
}

/* A prefix that lacks the outer scopes chooses nothing either. */
static enum likeness compare_prefix(const char *given, const char *annotation)
{
    if (strncmp(annotation, given, strlen(given)) == 0)
        return SAME;
    return compare_scopes(given, annotation) == UNLIKE ? UNLIKE : ALIKE;
}

static bool see_value(struct sink *sink, const struct row *row)
{
    struct search *search = (struct search *)sink;
    const char *recorded = event_text(row->event, search->field);
    for (struct given *given = search->given; given < search->given + search->count; given++) {
        enum likeness likeness = given->best == SAME ? SAME : given->compare(given->text, recorded);
        if (likeness == ALIKE && given->best == UNLIKE)
            given->example = table_string(recorded);
        given->best = MAX(given->best, likeness);
    }
    return true;
}

static void start(struct search *search, enum field_id field, const Wire__Query *query)
{
    *search = (struct search){.consumer.sink = {see_value, source_ignore_notice}, .field = field};
    for (size_t i = 0; i < query->n_conditions; i++) {
        const Wire__Condition *condition = query->conditions[i];
        if (field_among(FIELD_BIT(field), condition->field) < 0 || !*condition->value ||
            condition->test == WIRE__CONDITION__TEST__NOT_EQUAL)
            continue;
        search->given[search->count++] =
            field == FIELD_NAME ? (struct given){"--name", condition->value, compare_names}
            : condition->test == WIRE__CONDITION__TEST__PREFIX
                ? (struct given){"--annotation", condition->value, compare_prefix}
                : (struct given){"annotation", condition->value, compare_names};
    }
}

static json_t *complain(const struct search *search, const struct given *given)
{
    const char *example = json_string_value(given->example);
    if (given->best == ALIKE)
        return table_format("%s '%.200s' matches nothing that was recorded; is '%.400s' meant?",
                            given->option, given->text, example);
    if (given->best == UNLIKE && search->field == FIELD_NAME)
        return table_format("%s '%.200s' matches nothing that was recorded", given->option,
                            given->text);
    return NULL;
}

static int finish(struct search *search, struct reading *reading, Wire__Query query,
                  json_t *breaches, struct error *error)
{
    query.count_by = (char *)fields[search->field].name;
    int r = search->count > 0 ? reading_ask(reading, &query, &search->consumer, error) : 0;
    for (struct given *given = search->given; given < search->given + search->count; given++) {
        json_t *text = complain(search, given);
        if (text)
            json_array_append_new(breaches, json_pack("{ssso}", "rule", "spelling", "text", text));
        json_decref(given->example);
    }
    return r;
}

int misspelling_judge(struct reading *reading, const struct budget *budget, const json_t *study,
                      json_t *breaches, struct error *error)
{
    /* What was compiled before --since is known too. */
    struct selection whole;
    selection_widen(&whole, &reading->selection);
    whole.query.since_us = whole.query.until_us = 0;
    const json_t *run = json_object_get(study, "run");
    if (strcasecmp(whole.query.run, "last") == 0 && *table_text(run, "run"))
        run_facts_pin(&whole, run);

    struct search search;
    start(&search, FIELD_NAME, &reading->selection.query);
    int r = finish(&search, reading, whole.query, breaches, error);

    start(&search, FIELD_ANNOTATION, &reading->selection.query);
    for (size_t i = 0; i < budget->n_quiet_scopes; i++)
        search.given[search.count++] =
            (struct given){"--none-under", budget->quiet_scopes[i], compare_scopes};
    if (budget->warm_up_text && budget->warm_up_us == BUDGET_UNSET)
        search.given[search.count++] =
            (struct given){"--none-after", budget->warm_up_text, compare_warm_up};
    return r ?: finish(&search, reading, whole.query, breaches, error);
}
