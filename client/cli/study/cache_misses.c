#include "client/cli/study/cache_misses.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/units.h"
#include "client/cli/study/ordering.h"
#include "client/cli/study/run_facts.h"

enum {
    ALIKE_MAX =
        8, /* of a function's compilations in the last run, the newest; and of each signature's */
    SAMPLES_MAX = 100000,
    PROGRAMS_MAX = 32,
    RUNS_SEARCHED = 4, /* of a fleet's, which may overlap */
};

/* As JAX's adapter says it. That is as it should be, and no reason for a miss. */
#define LEFT_TO_ONE_PROCESS "only process 0 writes"

/* The newest of what a query gives, but for the run that is being studied. */
struct newest {
    const json_t *own_facts;
    json_t *facts;
    uint64_t producer;
};

/* The last run, as its events come in order. */
struct last_run {
    json_t *groups, *seen;
    size_t n_samples;
};

json_t *cache_misses_facts(const struct event_view *event)
{
    json_t *facts = json_object();
    table_copy(facts, event,
               RUN_FIELDS | FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_PROGRAM) |
                   FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_FLAGS) |
                   FIELD_BIT(FIELD_FRAMEWORK_VERSION));
    return facts;
}

/* A new key to a function's compilations for one signature, or for any. Its line may have moved. */
static json_t *group_key(const char *name, const char *definition, const char *signature)
{
    const char *file = basename(definition);
    return table_format("%s\n%.*s\n%" PRIx64, name, (int)strcspn(file, ":"), file,
                        signature ? XXH3_64bits(signature, strlen(signature)) : 0);
}

static void note_if_newest(void *context, const struct event_view *event)
{
    struct newest *newest = context;
    int64_t time_us = event_number(event, FIELD_TIME),
            best_us = table_number(newest->facts, "time");
    uint64_t producer = (uint64_t)event_number(event, FIELD_PRODUCER);
    if (run_facts_is(newest->own_facts, event) ||
        (newest->facts &&
         (time_us < best_us || (time_us == best_us && producer < newest->producer))))
        return;
    json_decref(newest->facts);
    newest->facts = cache_misses_facts(event);
    newest->producer = producer;
}

static void take_sample(void *context, const struct event_view *event)
{
    struct last_run *last = context;
    uint64_t digest = table_digest(event, FIELD_DEFINITION, table_digest(event, FIELD_NAME, 0));
    digest = table_digest(event, FIELD_CACHE_KEY, table_digest(event, FIELD_SIGNATURE, digest));
    json_t *sample = json_object_getn(last->seen, (const char *)&digest, sizeof digest);

    /* It takes one rank to write an entry. */
    if (sample && !event_has(event, FIELD_NOT_CACHED))
        json_object_del(sample, "not_cached");
    if (sample || last->n_samples++ >= SAMPLES_MAX)
        return;
    table_copy(sample = json_object(), event, CACHE_MISS_FIELDS);
    json_object_setn_new_nocheck(last->seen, (const char *)&digest, sizeof digest, sample);
    const char *signatures[] = {event_text(event, FIELD_SIGNATURE), NULL};
    for (size_t i = 0; i < ARRAY_LENGTH(signatures); i++) {
        AUTO(json_decref)
        json_t *key = group_key(event_text(event, FIELD_NAME), event_text(event, FIELD_DEFINITION),
                                signatures[i]);
        json_t *group = table_list(last->groups, json_string_value(key));
        json_array_insert(group, 0, sample);
        json_array_remove(group, ALIKE_MAX);
    }
}

/* Adds to `groups` what the run of `facts` compiled, among the events of `cached`. */
static int read_run(struct reading *reading, const struct selection *cached, const json_t *facts,
                    json_t *groups, struct error *error)
{
    struct selection selection;
    selection_copy(&selection, cached);
    run_facts_pin(&selection, facts);
    struct ordering ordering = {0};
    int r = selection_add(&selection, FIELD_RUN_NAME, WIRE__CONDITION__TEST__EQUAL,
                          table_text(facts, "run_name"), error)
                ?: reading_fold(reading, &selection, 0, ordering_add, &ordering, error);
    AUTO(json_decref) json_t *seen = json_object();
    ordering_finish(&ordering, take_sample, &(struct last_run){groups, seen});
    return r;
}

/*
 * Sets the `facts` and the `groups` of the last run before `own_facts`. The run that started last
 * has mostly used the cache, and only if it has not are the events of all earlier ones searched.
 */
static int read_last_run(struct reading *reading, const json_t *own_facts, json_t *found,
                         struct error *error)
{
    json_t *groups = json_object();
    json_object_set_new(found, "groups", groups);
    struct newest newest = {own_facts};
    struct selection selection;
    char uid[UID_TEXT_BYTES];
    int r = run_facts_select_program(&selection, own_facts, uid, error);
    selection.query.until_us = table_number(own_facts, "time");
    struct selection few;
    selection_copy(&few, &selection);
    r = r ?: reading_narrow(reading, &few, RUNS_LAST_JOINED, RUNS_SEARCHED, NULL, error)
          ?: reading_fold_processes(reading, &few, note_if_newest, &newest, error)
          ?: selection_add(&selection, FIELD_CACHE_KEY, WIRE__CONDITION__TEST__NOT_EQUAL, "", error)
          ?: selection_add(&selection, FIELD_ERROR, WIRE__CONDITION__TEST__EQUAL, "", error);
    if (r == 0 && newest.facts)
        r = read_run(reading, &selection, newest.facts, groups, error);
    if (r == 0 && newest.facts && json_object_size(groups) == 0) {
        json_decref(TAKE(newest.facts));
        r = reading_narrow(reading, &selection, RUNS_LAST_JOINED, RUNS_SEARCHED, NULL, error)
                ?: reading_fold(reading, &selection, 0, note_if_newest, &newest, error);
        if (r == 0 && newest.facts)
            r = read_run(reading, &selection, newest.facts, groups, error);
    }
    json_object_set_new(found, "facts", newest.facts);
    return r;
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

static const json_t *find_group(const json_t *last, const json_t *function, const char *signature)
{
    AUTO(json_decref)
    json_t *key =
        group_key(table_text(function, "name"), table_text(function, "definition"), signature);
    return json_object_get(json_object_get(last, "groups"), json_string_value(key));
}

static const json_t *most_alike(const json_t *sample, const json_t *function, const json_t *last)
{
    const json_t *others = find_group(last, function, table_text(sample, "signature"))
                               ?: find_group(last, function, NULL);
    const json_t *best = NULL;
    size_t least = SIZE_MAX, i;
    json_t *other;
    json_array_foreach(others, i, other) {
        AUTO(json_decref) json_t *parts = differing_parts(sample, other);
        size_t distance = json_array_size(parts);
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
static bool describe(struct words *words, const json_t *sample, const json_t *function,
                     const json_t *last)
{
    const json_t *alike = most_alike(sample, function, last);
    AUTO(json_decref) json_t *parts = differing_parts(sample, alike);
    bool same_key = alike && json_array_size(parts) == 0;
    bool is_left_to_another = strstr(table_text(sample, "not_cached"), LEFT_TO_ONE_PROCESS);
    const char *not_cached = is_left_to_another ? "" : table_text(sample, "not_cached");
    if (!json_object_get(last, "facts"))
        words_add(words, "no earlier run of this program used the cache");
    else if (!alike)
        words_add(words, "the last run did not compile it");
    else if (!same_key && !has_same_arguments(sample, alike))
        words_add(words, "the last run did not compile it for these arguments, and ");
    if (alike && !same_key)
        describe_parts(words, parts, json_object_get(last, "facts"),
                       json_object_get(function, "first_with_key"));
    else if (same_key && *table_text(alike, "not_cached"))
        words_add(words, "the entry was never written: %s", table_text(alike, "not_cached"));
    else if (same_key && is_left_to_another)
        words_add(words, "the last run had this entry, so this host cannot read it, or it has been "
                         "removed since");
    else if (same_key)
        words_add(words, "the last run had this entry, so it has been removed since");

    if (*not_cached && !(same_key && *table_text(alike, "not_cached")))
        words_add(words, "; this time it was not written: %s", not_cached);
    return alike || *not_cached;
}

static void explain(json_t *function, const json_t *last)
{
    AUTO(json_decref) json_t *reasons = json_object();
    const char *key;
    json_t *sample, *reason;
    json_object_foreach(json_object_get(function, "misses"), key, sample) {
        char buffer[SENTENCE_MAX_BYTES];
        struct words words = WORDS_IN(buffer);
        bool avoidable = describe(&words, sample, function, last);
        reason = table_row(reasons, "reason", buffer, NULL);
        json_object_set_new(reason, "avoidable", json_boolean(avoidable));
        table_add(reason, "count", table_number(sample, "count"));
        table_add(reason, "compile_time_us", table_number(sample, "compile_time_us"));
    }
    json_object_foreach(reasons, key, reason)
        json_object_set_new(reason, "text",
                            table_format("%s x missed the persistent cache: %s",
                                         say_count(table_number(reason, "count")).text,
                                         table_text(reason, "reason")));
    json_object_set_new(function, "cache_misses", table_sorted(reasons, "compile_time_us"));
}

int cache_misses_explain(struct reading *reading, json_t *functions, struct error *error)
{
    AUTO(json_decref) json_t *by_program = json_object();
    int r = 0;
    size_t i;
    json_t *function;
    json_array_foreach(functions, i, function) {
        const json_t *facts = json_object_get(function, "first_with_key");
        bool missed =
            facts && table_number(function, "cache_hits") < table_number(function, "compilations");
        json_t *last = table_find(by_program, "program", table_text(facts, "program"), NULL);
        if (r == 0 && missed && !last && json_object_size(by_program) < PROGRAMS_MAX) {
            last = table_row(by_program, "program", table_text(facts, "program"), NULL);
            r = read_last_run(reading, facts, last, error);
        }
        if (missed && last)
            explain(function, last);
        table_list(function, "cache_misses");
        json_object_del(function, "misses");
        json_object_del(function, "first_with_key");
    }
    return r;
}
