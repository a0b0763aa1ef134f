#include "client/cli/study/cache_misses.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"

enum {
    ALIKE_MAX = 1024, /* of one function's compilations in the last run, the newest */
};

/* The last run, as its events come, newest first. */
struct last_run {
    struct consumer consumer;
    json_t *facts, *by_name;
};

static bool take_row(struct sink *sink, const struct row *row)
{
    struct last_run *last = (struct last_run *)sink;
    const struct event_view *event = row->event;
    if (json_object_size(last->facts) == 0)
        table_copy(last->facts, event, CACHE_MISS_FIELDS);
    if (strcmp(event_text(event, FIELD_RUN), table_text(last->facts, "run")) != 0)
        return false;

    json_t *function = table_row(last->by_name, "name", event_text(event, FIELD_NAME), NULL);
    json_t *samples = table_list(function, "samples");
    if (json_array_size(samples) < ALIKE_MAX) {
        json_t *sample = json_object();
        table_copy(sample, event,
                   FIELD_BIT(FIELD_SIGNATURE) | FIELD_BIT(FIELD_CACHE_KEY) |
                       FIELD_BIT(FIELD_NOT_CACHED));
        json_array_append_new(samples, sample);
    }
    return true;
}

static int read_last_run(struct reading *reading, const json_t *first, struct last_run *last,
                         struct error *error)
{
    const Wire__Condition__Test is = WIRE__CONDITION__TEST__EQUAL;
    const Wire__Condition__Test is_not = WIRE__CONDITION__TEST__NOT_EQUAL;
    char uid[24];
    snprintf(uid, sizeof uid, "%" PRId64, table_number(first, "uid"));
    struct selection selection;
    selection_init(&selection);
    selection.query.reverse = true;
    selection.query.until_us = table_number(first, "time");
    return selection_add(&selection, FIELD_UID, is, uid, error)
               ?: selection_add(&selection, FIELD_PROGRAM, is, table_text(first, "program"), error)
               ?: selection_add(&selection, FIELD_RUN, is_not, table_text(first, "run"), error)
               ?: selection_add(&selection, FIELD_CACHE_KEY, is_not, "", error)
               ?: selection_add(&selection, FIELD_ERROR, is, "", error)
               ?: reading_ask(reading, &selection.query, &last->consumer, error);
}

/* A new array of the names of the parts in which two compilations' keys differ. */
static json_t *differing_parts(const json_t *sample, const json_t *other)
{
    json_t *ours = json_object_get(sample, "cache_key"), *parts = json_array(), *digest;
    json_t *theirs = json_object_get(other, "cache_key");
    const char *name;
    json_object_foreach(ours, name, digest)
        if (!json_equal(digest, json_object_get(theirs, name)))
            json_array_append_new(parts, json_string(name));
    json_object_foreach(theirs, name, digest)
        if (!json_object_get(ours, name))
            json_array_append_new(parts, json_string(name));
    return parts;
}

static bool has_same_arguments(const json_t *sample, const json_t *other)
{
    return strcmp(table_text(sample, "signature"), table_text(other, "signature")) == 0;
}

static const json_t *most_alike(const json_t *sample, const json_t *others)
{
    const json_t *best = NULL;
    size_t least = SIZE_MAX, i;
    json_t *other;
    json_array_foreach(others, i, other) {
        AUTO(json_decref) json_t *parts = differing_parts(sample, other);
        size_t distance = 2 * json_array_size(parts) + !has_same_arguments(sample, other);
        if (distance < least) {
            least = distance;
            best = other;
        }
    }
    return best;
}

static void add_values(struct words *words, const char *key, const json_t *before,
                       const json_t *after)
{
    const char *old = table_text(before, key), *new = table_text(after, key);
    if (strcmp(old, new) != 0)
        words_add(words, " (%s -> %s)", *old ? old : "none", *new ? new : "none");
}

static void describe_parts(struct words *words, const json_t *parts, const json_t *last_facts,
                           const json_t *facts)
{
    size_t count = json_array_size(parts);
    words_add(words, "its key differs from the last run's in ");
    for (size_t i = 0; i < count; i++) {
        const char *part = json_string_value(json_array_get(parts, i));
        words_add(words, "%s%s", list_joint(i, count, " and "), part);
        if (strcasestr(part, "flags"))
            add_values(words, "flags", last_facts, facts);
        else if (strcasestr(part, "version"))
            add_values(words, "framework_version", last_facts, facts);
    }
}

/* Returns whether a hit was to be expected. */
static bool describe(struct words *words, const json_t *sample, const char *name,
                     const struct last_run *last, const json_t *facts)
{
    const json_t *function = table_find(last->by_name, "name", name, NULL);
    const json_t *alike = most_alike(sample, json_object_get(function, "samples"));
    AUTO(json_decref) json_t *parts = differing_parts(sample, alike);
    bool same_key = alike && json_array_size(parts) == 0;
    if (json_object_size(last->facts) == 0)
        words_add(words, "no earlier run of this program used the cache");
    else if (!alike)
        words_add(words, "the last run did not compile it");
    else if (!same_key && !has_same_arguments(sample, alike))
        words_add(words, "the last run did not compile it for these arguments, and ");
    if (alike && !same_key)
        describe_parts(words, parts, last->facts, facts);
    else if (same_key && *table_text(alike, "not_cached"))
        words_add(words, "the entry was never written: %s", table_text(alike, "not_cached"));
    else if (same_key)
        words_add(words, "the last run had this entry, so it has been removed since");

    const char *not_cached = table_text(sample, "not_cached");
    if (*not_cached && !(same_key && *table_text(alike, "not_cached")))
        words_add(words, "; this time it was not written: %s", not_cached);
    return alike || *not_cached;
}

static void explain(json_t *function, const struct last_run *last, const json_t *facts)
{
    AUTO(json_decref) json_t *reasons = json_object();
    size_t i;
    json_t *sample, *reason;
    json_array_foreach(json_object_get(function, "samples"), i, sample) {
        if (!json_object_get(sample, "cache_key") || table_flag(sample, "used_persistent_cache"))
            continue;
        char buffer[SENTENCE_MAX_BYTES];
        struct words words = WORDS_IN(buffer);
        bool avoidable = describe(&words, sample, table_text(function, "name"), last, facts);
        reason = table_row(reasons, "reason", buffer, NULL);
        json_object_set_new(reason, "avoidable", json_boolean(avoidable));
        table_add(reason, "count", 1);
        table_add(reason, "compile_time_us", table_number(sample, "compile_time_us"));
    }
    const char *key;
    json_object_foreach(reasons, key, reason)
        json_object_set_new(reason, "text",
                            table_format("%s x missed the persistent cache: %s",
                                         say_count(table_number(reason, "count")).text,
                                         table_text(reason, "reason")));
    json_object_set_new(function, "cache_misses", table_sorted(reasons, "compile_time_us"));
    json_object_del(function, "samples");
}

int cache_misses_explain(struct reading *reading, const json_t *first, json_t *functions,
                         struct error *error)
{
    AUTO(json_decref) json_t *facts = json_object();
    AUTO(json_decref) json_t *by_name = json_object();
    struct last_run last = {{{take_row, source_say_notice}}, facts, by_name};
    int r = first ? read_last_run(reading, first, &last, error) : 0;
    size_t i;
    json_t *function;
    json_array_foreach(functions, i, function)
        explain(function, &last, first);
    return r;
}
