#include "client/cli/study/functions.h"

#include <string.h>

#include "base/hash.h"
#include "base/units.h"
#include "client/cli/study/advice.h"
#include "client/cli/study/cache_misses.h"
#include "client/cli/study/causes.h"
#include "client/cli/study/padding.h"
#include "client/cli/study/scopes.h"
#include "proto/change.h"
#include "storage/fragment.h"

enum {
    SAMPLES_MAX_BYTES = 64 << 20, /* a function that lacks some gets no advice on padding */
    SAMPLE_BYTES = 768,           /* what one is charged, without its text */
    FUNCTION_MAX_SAMPLES = 20000,
    SITES_MAX = 64,
};

#define NAMING_FIELDS                                                                   \
    (FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_DEFINITION) | FIELD_BIT(FIELD_FRAMEWORK) | \
     FIELD_BIT(FIELD_CLUSTER_NAME))

/* A run may have a million that compiled once, so the JSON is made only when it is needed. */
struct function {
    UT_hash_handle hh;
    uint64_t key;
    json_t *row, *sites, *misses; /* NULL while it is plain */
    struct sample *samples;
    size_t n_samples, samples_capacity;
    int64_t busiest, sampled; /* processes: that compiled it most; that alone is sampled, or 0 */
    int64_t unsampled;        /* compilations that should have been */
    json_t *site_weight;      /* of the last site, which has this digest */
    uint64_t site_digest;
    struct causes *causes;
    char *annotation; /* of its recompilations, once it has any */
    struct tally all, again, hits, failed;
    int64_t processes, most_compilations, most_recompiles, eager;
    uint8_t first[]; /* a fragment of its first compilation: the NAMING_FIELDS, and the site */
};

/* Of a function in a process. A large run has millions, so they lie in one open table. */
struct presence {
    uint64_t key; /* 0 for none */
    int64_t compilations, recompilations;
};

static struct presence *find_slot(struct presence *slots, size_t capacity, uint64_t key)
{
    size_t i = key & (capacity - 1);
    while (slots[i].key && slots[i].key != key)
        i = (i + 1) & (capacity - 1);
    return &slots[i];
}

static void make_room(struct functions *functions)
{
    size_t capacity = functions->presences_capacity;
    if (functions->n_presences < capacity / 4 * 3)
        return;
    AUTO(free) struct presence *old = functions->presences;
    struct presence *slots = table_grow(NULL, &functions->presences_capacity, sizeof *slots);
    memset(slots, 0, functions->presences_capacity * sizeof *slots);
    for (size_t i = 0; i < capacity; i++)
        if (old[i].key)
            *find_slot(slots, functions->presences_capacity, old[i].key) = old[i];
    functions->presences = slots;
}

static struct function *function_of(struct functions *functions, const struct event_view *event)
{
    uint64_t key = table_digest(event, FIELD_DEFINITION, table_digest(event, FIELD_NAME, 0));
    struct function *function;
    HASH_FIND(hh, functions->table, &key, sizeof key, function);
    if (function)
        return function;

    const field_set kept = NAMING_FIELDS | FIELD_BIT(FIELD_SITE);
    function = table_allocate(sizeof *function + fragment_size(event, kept));
    *function = (struct function){
        .key = key, .annotation = scopes_generalize(event_text(event, FIELD_ANNOTATION))};
    fragment_write(function->first, event, kept);
    HASH_ADD(hh, functions->table, key, sizeof key, function);
    return function;
}

/* The filters may have left out the first, and what failed comes as the first again. */
static bool is_again(const struct event_view *event, bool is_present)
{
    switch (event_number(event, FIELD_CAUSE)) {
    case COMPILER__EXPLANATION__CAUSE__first:
        return is_present && event_has(event, FIELD_ERROR);
    case COMPILER__EXPLANATION__CAUSE__none:
    case COMPILER__EXPLANATION__CAUSE__unknown:
        return is_present || event_number(event, FIELD_COMPILE_COUNT) > 1;
    default:
        return true;
    }
}

/* Returns whether it is a recompilation. */
static bool count_in_process(struct functions *functions, struct function *function,
                             const struct event_view *event)
{
    int64_t process = table_process_key(event);
    uint64_t key = XXH3_64bits_withSeed(&process, sizeof process, function->key) ?: 1;
    make_room(functions);
    struct presence *presence = find_slot(functions->presences, functions->presences_capacity, key);
    bool again = is_again(event, presence->key);
    if (!presence->key) {
        presence->key = key;
        functions->n_presences++;
        function->processes++;
    }
    presence->compilations++;
    presence->recompilations += again;
    if (presence->compilations > function->most_compilations) {
        function->most_compilations = presence->compilations;
        function->busiest = process;
    }
    function->most_recompiles = MAX(function->most_recompiles, presence->recompilations);
    return again;
}

static size_t sample_bytes(const char *signature)
{
    return SAMPLE_BYTES + strlen(signature);
}

static bool has_room(const struct functions *functions, size_t count)
{
    return functions->sample_bytes <= SAMPLES_MAX_BYTES && count < FUNCTION_MAX_SAMPLES;
}

/* Where there is no room for every process, the one that has compiled it most stands for them. */
static void sample_one_process(struct functions *functions, struct function *function)
{
    function->sampled = function->busiest;
    size_t kept = 0;
    for (size_t i = 0; i < function->n_samples; i++) {
        struct sample sample = function->samples[i];
        if (sample.process == function->sampled) {
            function->samples[kept++] = sample;
        } else {
            functions->sample_bytes -= sample_bytes(sample.signature);
            free(sample.signature);
        }
    }
    function->n_samples = kept;
}

static bool is_inevitable(const struct event_view *event)
{
    int64_t cause = event_number(event, FIELD_CAUSE);
    const char *first_changed = strchr(event_text(event, FIELD_DETAIL), '`');
    return cause == COMPILER__EXPLANATION__CAUSE__first ||
           cause == COMPILER__EXPLANATION__CAUSE__new_function ||
           cause == COMPILER__EXPLANATION__CAUSE__guard ||
           cause == COMPILER__EXPLANATION__CAUSE__unknown ||
           (first_changed && first_changed[1] == '<') ||
           strstr(event_text(event, FIELD_CHANGES), "\"cause\":\"guard\"");
}

static void keep_sample(struct functions *functions, struct function *function,
                        const struct event_view *event)
{
    int64_t process = table_process_key(event);
    if (!has_room(functions, function->n_samples) && !function->sampled && function->processes > 1)
        sample_one_process(functions, function);
    if (function->sampled && function->sampled != process)
        return;
    if (!has_room(functions, function->n_samples) || !event_has(event, FIELD_SIGNATURE)) {
        function->unsampled++;
        return;
    }
    const char *signature = event_text(event, FIELD_SIGNATURE);
    functions->sample_bytes += sample_bytes(signature);
    if (function->n_samples == function->samples_capacity)
        function->samples =
            table_grow(function->samples, &function->samples_capacity, sizeof *function->samples);
    size_t size = strlen(signature) + 1;
    function->samples[function->n_samples++] =
        (struct sample){memcpy(table_allocate(size), signature, size), process,
                        event_number(event, FIELD_COMPILE_TIME_US), is_inevitable(event)};
}

/* The ranks of a job miss alike, and share a row. */
static void keep_miss(struct functions *functions, struct function *function,
                      const struct event_view *event, struct tally one)
{
    uint64_t digest = table_digest(event, FIELD_CACHE_KEY, table_digest(event, FIELD_SIGNATURE, 0));
    digest = table_digest(event, FIELD_NOT_CACHED, digest);
    json_t *miss = json_object_getn(function->misses, (const char *)&digest, sizeof digest);
    if (!miss && !has_room(functions, json_object_size(function->misses)))
        return;
    if (!miss) {
        functions->sample_bytes += sample_bytes(event_text(event, FIELD_SIGNATURE)) +
                                   4 * strlen(event_text(event, FIELD_CACHE_KEY));
        table_copy(miss = json_object(), event, CACHE_MISS_FIELDS);
        json_object_setn_new_nocheck(function->misses, (const char *)&digest, sizeof digest, miss);
    }
    table_add(miss, "count", one.count);
    table_add(miss, "compile_time_us", one.compile_time_us);
}

/* Where it is called when it recompiles outweighs where it was first called. */
static void note_site(struct function *function, const struct event_view *event, bool again)
{
    const char *site = event_text(event, FIELD_SITE);
    if (!*site)
        return;
    uint64_t digest = table_digest(event, FIELD_SITE, 0);
    if (!function->site_weight || digest != function->site_digest) {
        json_t *row = json_object_size(function->sites) < SITES_MAX
                          ? table_row(function->sites, "site", site, NULL)
                          : table_find(function->sites, "site", site, NULL);
        table_add(row, "weight", 0);
        function->site_weight = json_object_get(row, "weight");
        function->site_digest = digest;
    }
    json_integer_set(function->site_weight, json_integer_value(function->site_weight) + 1 + again);
}

/* It is plain no longer. */
static void open_row(struct function *function)
{
    if (function->row)
        return;
    struct event_view first = {0};
    fragment_read(function->first, &first, ALL_FIELDS);
    function->row = json_pack("{so}", "name", table_string(event_text(&first, FIELD_NAME)));
    table_copy(function->row, &first, NAMING_FIELDS);
    function->sites = json_object();
    function->misses = json_object();
    if (function->all.count > 0)
        note_site(function, &first, false);
}

static bool is_plain(const struct function *function, const struct event_view *event, bool again)
{
    return function->all.count == 0 && !again && !event_number(event, FIELD_EAGER) &&
           !event_has(event, FIELD_ERROR) && !event_has(event, FIELD_CACHE_KEY);
}

static struct causes *causes_of(struct function *function)
{
    if (!function->causes) {
        function->causes = table_allocate(sizeof *function->causes);
        *function->causes = (struct causes){0};
    }
    return function->causes;
}

bool functions_add(struct functions *functions, const struct event_view *event)
{
    struct function *function = function_of(functions, event);
    struct tally one = {1, MAX(event_number(event, FIELD_COMPILE_TIME_US), 0)};
    bool again = count_in_process(functions, function, event);
    if (!is_plain(function, event, again))
        open_row(function);

    if (again && function->again.count == 0) {
        free(function->annotation);
        function->annotation = scopes_generalize(event_text(event, FIELD_ANNOTATION));
    } else if (again || function->again.count == 0) {
        scopes_narrow(function->annotation, event_text(event, FIELD_ANNOTATION));
    }
    tally_add(&function->all, one);
    if (again)
        tally_add(&function->again, one);
    if (again && event_number(event, FIELD_CAUSE) != COMPILER__EXPLANATION__CAUSE__first)
        causes_add(causes_of(function), event);
    if (event_number(event, FIELD_USED_PERSISTENT_CACHE))
        tally_add(&function->hits, one);
    function->eager += event_number(event, FIELD_EAGER) != 0;
    if (event_has(event, FIELD_ERROR))
        tally_add(&function->failed, one);
    table_copy(function->row, event, FIELD_BIT(FIELD_ERROR));
    if (function->row)
        note_site(function, event, again);
    keep_sample(functions, function, event);
    if (event_has(event, FIELD_CACHE_KEY) && !event_number(event, FIELD_USED_PERSISTENT_CACHE))
        keep_miss(functions, function, event, one);
    if (event_has(event, FIELD_CACHE_KEY) && !json_object_get(function->row, "first_with_key"))
        json_object_set_new(function->row, "first_with_key", cache_misses_facts(event));
    return again;
}

json_t *functions_label(const json_t *about)
{
    const char *site = table_text(about, *table_text(about, "site") ? "site" : "definition");
    const char *name = *table_text(about, "name") ? table_text(about, "name") : "(unnamed)";
    if (!*site)
        return table_string(name);

    /* "train.py:12 (part 2)" is told from the other parts of its function by that alone. */
    const char *part =
        *table_text(about, "site") ? strstr(table_text(about, "definition"), " (") : NULL;
    return table_format("%s%s (%s)", name, part ?: "", site);
}

void functions_point_at(json_t *row, const json_t *about)
{
    json_object_set(row, "name", json_object_get(about, "name"));
    json_object_set(row, "site",
                    json_object_get(about, "site") ?: json_object_get(about, "definition"));
}

static json_t *summarize(const struct function *function)
{
    AUTO(json_decref) json_t *label = functions_label(function->row);
    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    words_add(&words, "%s", json_string_value(label));
    if (function->all.count == 1)
        words_add(&words, " compiled once");
    else
        words_add(&words, " compiled %s times", say_count(function->all.count).text);
    if (function->processes > 1)
        words_add(&words, " in %s processes", say_count(function->processes).text);
    if (function->processes > 1 && function->most_compilations > 1)
        words_add(&words, " (up to %s in one)", say_count(function->most_compilations).text);
    words_add(&words, ", %s", say_duration(function->all.compile_time_us).text);
    if (function->hits.count > 0)
        words_add(&words, ", %s from the persistent cache", say_count(function->hits.count).text);
    if (*function->annotation)
        words_add(&words, ", under %s", function->annotation);
    if (*table_text(function->row, "given_up"))
        words_add(&words, "; then the compiler gave up on it (%s)",
                  table_text(function->row, "given_up"));
    return table_string(buffer);
}

/* A new object of the remarks that say that the compiler gave up on a function, by its name. */
static json_t *find_given_up(const json_t *remarks)
{
    json_t *by_name = json_object(), *remark;
    size_t i;
    json_array_foreach(remarks, i, remark) {
        const char *warning = table_text(remark, "warning");
        if (strcmp(warning, "RECOMPILE_LIMIT") == 0 || strcmp(warning, "MEGAMORPHIC_FUNCTION") == 0)
            json_object_set(by_name, table_text(remark, "name"),
                            json_object_get(remark, "warning"));
    }
    return by_name;
}

/* After a size or two, PyTorch compiles for all sizes, unless it is told not to. */
static bool may_have_unseen_sizes(const struct function *function)
{
    return *table_text(function->row, "given_up") ||
           (strcmp(table_text(function->row, "framework"), "torch") == 0 &&
            function->most_recompiles <= 2);
}

static void explain(struct function *function)
{
    json_t *row = function->row, *cause;
    table_list(row, "advice");
    json_t *causes = function->causes ? causes_finish(function->causes) : json_array();
    json_object_set_new(row, "causes", causes);

    bool shapes_change = false;
    size_t i;
    json_array_foreach(causes, i, cause) {
        const char *name = table_text(cause, "cause");
        AUTO(json_decref)
        json_t *evidence =
            table_format("%s %s", table_text(row, "cluster_name"), table_text(cause, "text"));
        const char *words =
            advice_for(table_text(row, "framework"), name, json_string_value(evidence));
        shapes_change |= strcmp(name, "shape") == 0;
        if (words)
            table_mention(row, "advice", words);
    }
    json_t *padding = shapes_change && !function->unsampled
                          ? padding_plan(function->samples, function->n_samples,
                                         may_have_unseen_sizes(function), function->sampled)
                          : NULL;
    if (padding)
        json_object_set_new(row, "padding", padding);
}

static json_t *finish(struct function *function, const json_t *given_up)
{
    json_t *row = function->row;
    if (function->again.count > 0)
        json_object_set(row, "given_up",
                        json_object_get(given_up, table_text(row, "name"))
                            ?: json_object_get(given_up, table_text(row, "cluster_name")));
    AUTO(json_decref) json_t *sites = table_sorted(function->sites, "weight");
    json_object_set(row, "site", json_object_get(json_array_get(sites, 0), "site"));
    if (*function->annotation)
        json_object_set_new(row, "annotation", table_string(function->annotation));
    json_object_set_new(row, "eager", json_boolean(function->eager == function->all.count));
    table_add(row, "compilations", function->all.count);
    table_add(row, "compile_time_us", function->all.compile_time_us);
    table_add(row, "recompilations", function->again.count);
    table_add(row, "lost_us", function->again.compile_time_us);
    table_add(row, "processes", function->processes);
    table_add(row, "most_compilations", function->most_compilations);
    table_add(row, "most_recompiles", function->most_recompiles);
    table_add(row, "cache_hits", function->hits.count);
    table_add(row, "failed", function->failed.count);
    table_add(row, "failed_us", function->failed.compile_time_us);
    json_object_set_new(row, "text", summarize(function));
    explain(function);
    json_object_set_new(row, "misses", function->misses);
    return row;
}

static void function_deinit(struct function *function)
{
    for (size_t i = 0; i < function->n_samples; i++)
        free(function->samples[i].signature);
    free(function->samples);
    free(function->causes);
    json_decref(function->sites);
    free(function->annotation);
}

static int longest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a < b) - (a > b);
}

/* Opens the rows of the costliest plain functions, and of the earliest among equals. */
static void open_costliest(struct functions *functions)
{
    AUTO(free) int64_t *times = table_allocate(HASH_COUNT(functions->table) * sizeof *times);
    size_t count = 0, room = functions->plain_max;
    for (const struct function *each = functions->table; each; each = each->hh.next)
        if (!each->row)
            times[count++] = each->all.compile_time_us;
    qsort(times, count, sizeof *times, longest_first);

    int64_t bar_us = count > room ? times[room] : -1;
    for (size_t i = 0; i < count && times[i] > bar_us; i++)
        room--;
    for (struct function *each = functions->table; each; each = each->hh.next) {
        if (each->row || each->all.compile_time_us < bar_us)
            continue;
        bool ties = each->all.compile_time_us == bar_us;
        if (!ties || room > 0)
            open_row(each);
        room -= ties && room > 0;
    }
}

int functions_finish(struct functions *functions, struct reading *reading, const json_t *remarks,
                     json_t **rows, struct error *error)
{
    AUTO(json_decref) json_t *given_up = find_given_up(remarks);
    AUTO(json_decref) json_t *unsorted = json_array();
    open_costliest(functions);
    for (struct function *function = functions->table; function; function = function->hh.next) {
        if (function->row) {
            json_array_append_new(unsorted, finish(function, given_up));
        } else {
            tally_add(&functions->unlisted, function->all);
            functions->unlisted_hits += function->hits.count;
        }
        function_deinit(function);
    }
    HASH_FREE_ALL(functions->table);
    free(TAKE(functions->presences));
    int r = cache_misses_explain(reading, unsorted, error);

    AUTO(json_decref) json_t *by_time = table_sorted(unsorted, "compile_time_us");
    *rows = table_sorted(by_time, "lost_us");
    return r;
}
