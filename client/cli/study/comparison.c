#include "client/cli/study/comparison.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "client/cli/study/functions.h"
#include "client/cli/study/workers.h"

/* Times differ from run to run by themselves, so a change must be large in both ways. */
#define NOTABLE_US INT64_C(100000)
#define NOTABLE_RATIO 1.5

/* Takes `before`, `after` and `text`. */
static json_t *add(json_t *changes, const char *what, json_t *before, json_t *after, json_t *text)
{
    const char *how = !before ? "appeared" : !after ? "vanished" : "changed";
    json_t *change = json_pack("{sssssO*sO*so}", "what", what, "change", how, "before", before,
                               "after", after, "text", text);
    json_decref(before);
    json_decref(after);
    json_array_append_new(changes, change);
    return change;
}

static void compare_setting(json_t *changes, const char *what, const json_t *before,
                            const json_t *after, const char *key)
{
    json_t *old = json_object_get(before, key), *new = json_object_get(after, key);
    if ((!old && !new) || json_equal(old, new))
        return;
    AUTO(free) char *old_text = table_spell(old);
    AUTO(free) char *new_text = table_spell(new);
    add(changes, key, json_incref(old), json_incref(new),
        table_format("%s: %s -> %s", what, old ? old_text : "none", new ? new_text : "none"));
}

static void compare_count(json_t *changes, const char *what, const char *key, int64_t old,
                          int64_t new)
{
    if (old != new)
        add(changes, key, json_integer(old), json_integer(new),
            table_format("%s: %s -> %s", what, say_count(old).text, say_count(new).text));
}

/* "cluster_12" and "fused.3" without what a compiler counted. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem > 0 && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return stem < length && stem > 1 && strchr("_.-", name[stem - 1]) ? stem - 1 : length;
}

static int64_t line_of(const json_t *function)
{
    const char *colon = strrchr(table_text(function, "definition"), ':');
    return colon ? strtoll(colon + 1, NULL, 10) : 0;
}

/* The ways to tell that two functions are one, the surest first. */
enum likeness {
    LIKE_IN_ORDER, /* as many of that name in that file on both sides */
    LIKE_AT_LINE,
    LIKE_IN_FILE,
    LIKE_BUT_NUMBER,
    LIKE_BY_NAME,
    LIKENESSES,
};

/* A checkout may lie elsewhere, so a file goes by its last name. A name with no line is generated.
 */
static json_t *key_of(const json_t *function, enum likeness likeness)
{
    const char *name = table_text(function, "name");
    const char *place = line_of(function) ? basename(table_text(function, "definition")) : "";
    bool by_stem = likeness >= LIKE_BUT_NUMBER || (likeness == LIKE_IN_ORDER && !*place);
    size_t place_length = likeness == LIKE_AT_LINE   ? strlen(place)
                          : likeness == LIKE_BY_NAME ? 0
                                                     : strcspn(place, ":");
    return table_format("%.*s\n%.*s", (int)(by_stem ? stem_length(name) : strlen(name)), name,
                        (int)place_length, place);
}

struct placed {
    int64_t line;
    const char *name, *definition;
    json_t *function;
};

static int by_line(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    if (a->line != b->line)
        return a->line > b->line ? 1 : -1;
    return strverscmp(a->name, b->name) ?: strverscmp(a->definition, b->definition);
}

/* A new array of the user's functions, in the order of their lines. */
static json_t *list_functions(const json_t *study)
{
    const json_t *functions = json_object_get(study, "functions");
    AUTO(free) struct placed *sorted = table_allocate(json_array_size(functions) * sizeof *sorted);
    size_t count = 0, i;
    json_t *each, *list = json_array();
    json_array_foreach(functions, i, each)
        if (!table_flag(each, "eager"))
            sorted[count++] = (struct placed){line_of(each), table_text(each, "name"),
                                              table_text(each, "definition"), each};
    qsort(sorted, count, sizeof *sorted, by_line);
    for (i = 0; i < count; i++)
        json_array_append(list, sorted[i].function);
    return list;
}

/* A new object of the places in `list`, from the last, of the functions that have each key. */
static json_t *group(const json_t *list, enum likeness likeness)
{
    json_t *groups = json_object();
    for (size_t i = json_array_size(list); i-- > 0;) {
        if (!json_is_object(json_array_get(list, i)))
            continue;
        AUTO(json_decref) json_t *key = key_of(json_array_get(list, i), likeness);
        json_array_append_new(table_list(groups, json_string_value(key)),
                              json_integer((json_int_t)i));
    }
    return groups;
}

/* Moves the first function of a group to `pair`, and leaves a null in `list`. */
static void take(json_t *list, json_t *places, json_t *pair)
{
    size_t last = json_array_size(places) - 1;
    size_t place = (size_t)json_integer_value(json_array_get(places, last));
    json_array_remove(places, last);
    json_array_append(pair, json_array_get(list, place));
    json_array_set(list, place, json_null());
}

static void match(json_t *olds, json_t *news, enum likeness likeness, json_t *pairs)
{
    AUTO(json_decref) json_t *old_groups = group(olds, likeness);
    AUTO(json_decref) json_t *new_groups = group(news, likeness);
    const char *key;
    json_t *new;
    json_object_foreach(new_groups, key, new) {
        json_t *old = json_object_get(old_groups, key);
        if (likeness == LIKE_IN_ORDER && json_array_size(old) != json_array_size(new))
            continue;
        while (json_array_size(old) > 0 && json_array_size(new) > 0) {
            json_t *pair = json_array();
            take(olds, old, pair);
            take(news, new, pair);
            json_array_append_new(pairs, pair);
        }
    }
}

/* Rounded up, so that what happened in one process of many still shows. */
static int64_t share_of(int64_t sum, int64_t sharers)
{
    return sum / sharers + (sum % sharers > 0);
}

/* A new object of how many of its recompilations had each cause. */
static json_t *count_causes(const json_t *function, int64_t sharers)
{
    json_t *counts = json_object(), *cause, *count;
    size_t i;
    json_array_foreach(json_object_get(function, "causes"), i, cause)
        table_add(counts, table_text(cause, "cause"), table_number(cause, "count"));
    const char *key;
    json_object_foreach(counts, key, count)
        json_integer_set(count, share_of(json_integer_value(count), sharers));
    return counts;
}

static json_t *figures_of(const json_t *function, bool of_one)
{
    if (!function)
        return NULL;
    int64_t sharers = of_one ? MAX(table_number(function, "processes"), 1) : 1;
    json_t *figures = json_pack("{so}", "causes", count_causes(function, sharers));
    table_add(figures, "compilations",
              table_number(function, of_one ? "most_compilations" : "compilations"));
    static const char *const keys[] = {"compile_time_us", "cache_hits", "failed"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        table_add(figures, keys[i], share_of(table_number(function, keys[i]), sharers));
    return figures;
}

static bool is_notable(int64_t a_us, int64_t b_us)
{
    return MAX(a_us, b_us) - MIN(a_us, b_us) >= NOTABLE_US &&
           (double)MAX(a_us, b_us) >= NOTABLE_RATIO * (double)MIN(a_us, b_us);
}

static void add_if_changed(struct words *words, const char *what, int64_t old, int64_t new)
{
    if (old != new)
        words_add(words, "; %s %s -> %s", what, say_count(old).text, say_count(new).text);
}

static void describe_counts(struct words *words, const json_t *old, const json_t *new)
{
    json_t *old_causes = json_object_get(old, "causes"),
           *new_causes = json_object_get(new, "causes");
    const char *cause;
    json_t *count;
    json_object_foreach(new_causes, cause, count)
        add_if_changed(words, cause, table_number(old_causes, cause), json_integer_value(count));
    json_object_foreach(old_causes, cause, count)
        if (!json_object_get(new_causes, cause))
            add_if_changed(words, cause, json_integer_value(count), 0);
    add_if_changed(words, "cache hits", table_number(old, "cache_hits"),
                   table_number(new, "cache_hits"));
    add_if_changed(words, "failures", table_number(old, "failed"), table_number(new, "failed"));
}

/* Either may be NULL. */
static void compare_function(json_t *changes, const json_t *before, const json_t *after,
                             bool of_one)
{
    AUTO(json_decref) json_t *old = figures_of(before, of_one);
    AUTO(json_decref) json_t *new = figures_of(after, of_one);
    int64_t old_us = table_number(old, "compile_time_us"),
            new_us = table_number(new, "compile_time_us");
    int64_t old_count = table_number(old, "compilations"),
            new_count = table_number(new, "compilations");
    char counts[1024];
    struct words words = WORDS_IN(counts);
    describe_counts(&words, old, new);
    if (old_count == new_count && !words.length && !is_notable(old_us, new_us))
        return;

    const json_t *function = after ?: before;
    AUTO(json_decref) json_t *label = functions_label(function);
    json_t *text =
        table_format("%s%s: %s -> %s compilation%s%s, %s -> %s%s", json_string_value(label),
                     !before  ? " appeared"
                     : !after ? " vanished"
                              : "",
                     say_count(old_count).text, say_count(new_count).text, plural(new_count),
                     of_one ? " in one process" : "", say_duration(old_us).text,
                     say_duration(new_us).text, counts);
    json_t *change = add(changes, "function", TAKE(old), TAKE(new), text);
    functions_point_at(change, function);
    json_object_set(change, "evidence",
                    json_object_get(json_array_get(json_object_get(after, "causes"), 0), "text"));
    table_add(change, "difference_us", llabs(new_us - old_us));
}

static json_t *compare_functions(const json_t *before, const json_t *after, bool of_one)
{
    AUTO(json_decref) json_t *olds = list_functions(before);
    AUTO(json_decref) json_t *news = list_functions(after);
    AUTO(json_decref) json_t *pairs = json_array();
    AUTO(json_decref) json_t *changes = json_array();
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++)
        match(olds, news, likeness, pairs);
    size_t i;
    json_t *each;
    json_array_foreach(pairs, i, each)
        compare_function(changes, json_array_get(each, 0), json_array_get(each, 1), of_one);
    json_array_foreach(news, i, each)
        if (json_is_object(each))
            compare_function(changes, NULL, each, of_one);
    json_array_foreach(olds, i, each)
        if (json_is_object(each))
            compare_function(changes, each, NULL, of_one);
    return table_sorted(changes, "difference_us");
}

static int64_t workers_of(const json_t *study)
{
    return MAX(table_number(json_object_get(study, "spread"), "workers"), 1);
}

static void count_remarks(json_t *rows, const json_t *study, const char *side, int sign,
                          bool of_one)
{
    size_t i;
    json_t *remark;
    json_array_foreach(json_object_get(study, "remarks"), i, remark) {
        const char *name = table_text(remark, "name");
        AUTO(json_decref) json_t *stem = table_format("%.*s", (int)stem_length(name), name);
        json_t *row = table_row(rows, "warning", table_text(remark, "warning"), "stem",
                                json_string_value(stem), NULL);
        table_add(row, side,
                  share_of(table_number(remark, "count"), of_one ? workers_of(study) : 1));
        table_add(row, "more_sites", sign);
        json_object_set(row, "name", json_object_get(remark, "name"));
        json_object_set(row, "site", json_object_get(remark, "site"));
    }
}

static void compare_remarks(json_t *changes, const json_t *before, const json_t *after, bool of_one)
{
    AUTO(json_decref) json_t *rows = json_object();
    count_remarks(rows, before, "before", -1, of_one);
    count_remarks(rows, after, "after", 1, of_one);
    const char *key;
    json_t *row;
    json_object_foreach(rows, key, row) {
        int64_t old = table_number(row, "before"), new = table_number(row, "after");
        bool at_new_site = table_number(row, "more_sites") > 0;
        if (old == new && !at_new_site)
            continue;
        AUTO(json_decref) json_t *label = functions_label(row);
        json_t *change =
            add(changes, "remark", json_incref(json_object_get(row, "before")),
                json_incref(json_object_get(row, "after")),
                table_format("%s of %s: %s -> %s", table_text(row, "warning"),
                             json_string_value(label), say_count(old).text, say_count(new).text));
        json_object_set_new(change, "at_new_site", json_boolean(at_new_site));
        static const char *const keys[] = {"warning", "name", "site"};
        for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
            json_object_set(change, keys[i], json_object_get(row, keys[i]));
    }
}

static void compare_sums(json_t *changes, const json_t *before, const json_t *after, bool of_one)
{
    static const struct {
        const char *part, *key, *what;
    } sums[] = {
        {"run", "eager_compilations", "single ops that eager code compiled"},
        {"clustering", "clusters", "clusters"},
        {"clustering", "clustered_nodes", "clustered nodes"},
        {"clustering", "unclustered_nodes", "unclustered nodes"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(sums); i++) {
        int64_t old = table_number(json_object_get(before, sums[i].part), sums[i].key);
        int64_t new = table_number(json_object_get(after, sums[i].part), sums[i].key);
        compare_count(changes, sums[i].what, sums[i].key,
                      share_of(old, of_one ? workers_of(before) : 1),
                      share_of(new, of_one ? workers_of(after) : 1));
    }
}

json_t *comparison_make(const json_t *before, const json_t *after)
{
    json_t *changes = json_array();
    const json_t *old = json_object_get(before, "run"), *new = json_object_get(after, "run");
    compare_setting(changes, "framework", old, new, "framework");
    compare_setting(changes, "framework version", old, new, "framework_version");
    compare_setting(changes, "flags", old, new, "flags");
    compare_setting(changes, "JIT level", before, after, "jit_levels");

    /* Twice the ranks compile twice as much, which is no change in the program. */
    bool of_one = workers_of(before) != workers_of(after);
    bool ranked = strcmp(workers_noun(workers_of(after) > 1 ? after : before), "rank") == 0;
    compare_count(changes, ranked ? "ranks" : "hosts", "workers", workers_of(before),
                  workers_of(after));

    AUTO(json_decref) json_t *functions = compare_functions(before, after, of_one);
    json_array_extend(changes, functions);
    compare_sums(changes, before, after, of_one);
    compare_remarks(changes, before, after, of_one);
    return changes;
}
