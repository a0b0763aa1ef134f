#include "client/cli/study/stragglers.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/study/functions.h"

enum {
    DEVIATIONS = 8,        /* of normal noise, this many median deviations are 5.4 standard ones */
    MATTERING_PERCENT = 2, /* of the wall time */
    TRUSTED_CREW = 4,      /* with fewer, the deviation says nothing */
    NAMED_FUNCTIONS = 3,
};

#define MATTERING_US (60 * US_PER_S) /* however long the run */
#define LEAST_UNSHARED_US (US_PER_S / 2)
#define LEAST_SLOWER_US (2 * US_PER_S)

/* One figure of every worker. */
struct measure {
    int64_t *values;
    int64_t median, deviation;
};

static int ascending(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* Of an even number it is the lower, so that one of two can stand out. It sorts them. */
static int64_t median_of(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[(count - 1) / 2];
}

static struct measure measure(const struct crew *crew,
                              int64_t (*of)(const struct worker *, const struct crew *))
{
    size_t size = crew->count * sizeof(int64_t);
    struct measure measure = {table_allocate(size)};
    AUTO(free) int64_t *sorted = table_allocate(size);
    for (size_t i = 0; i < crew->count; i++)
        sorted[i] = measure.values[i] = of(crew->workers[i], crew);
    measure.median = median_of(sorted, crew->count);
    for (size_t i = 0; i < crew->count; i++)
        sorted[i] = llabs(sorted[i] - measure.median);
    measure.deviation = median_of(sorted, crew->count);
    return measure;
}

static bool is_unshared(const struct piece *piece, const struct crew *crew)
{
    return 2 * (size_t)piece->program->workers <= crew->count;
}

static int64_t all_us(const struct worker *worker, const struct crew *crew)
{
    return worker->time_us;
}

static int64_t unshared_us(const struct worker *worker, const struct crew *crew)
{
    int64_t time_us = 0;
    for (size_t i = 0; i < worker->n_pieces; i++)
        if (is_unshared(&worker->pieces[i], crew))
            time_us = saturating_add(time_us, worker->pieces[i].time_us);
    return time_us;
}

/* How far the worker is above the median, if that is no noise and at least `least_us`; else 0. */
static int64_t excess_us(const struct measure *measure, size_t worker, int64_t least_us)
{
    int64_t excess = measure->values[worker] - measure->median;
    return excess >= least_us && excess / DEVIATIONS >= measure->deviation ? excess : 0;
}

/* What it compiled and most others did not, by function, the costliest first. */
static json_t *list_unshared(const struct worker *worker, const struct crew *crew)
{
    AUTO(json_decref) json_t *rows = json_object();
    for (const struct piece *piece = worker->pieces; piece < worker->pieces + worker->n_pieces;
         piece++) {
        const json_t *function = piece->program->function;
        if (!is_unshared(piece, crew))
            continue;
        json_t *row = table_row(rows, "name", table_text(function, "name"), "definition",
                                table_text(function, "definition"), NULL);
        functions_point_at(row, function);
        table_add(row, "compilations", 1);
        table_add(row, "compile_time_us", piece->time_us);
        if (piece->program->cause && !json_object_get(row, "cause"))
            json_object_set_new(row, "cause", table_format("%.300s", piece->program->cause));
    }
    return table_sorted(rows, "compile_time_us");
}

static void explain_unshared(json_t *straggler, json_t *rows, const char *others)
{
    while (json_array_size(rows) > NAMED_FUNCTIONS)
        json_array_remove(rows, json_array_size(rows) - 1);
    size_t i;
    json_t *row;
    json_array_foreach(rows, i, row) {
        AUTO(json_decref) json_t *label = functions_label(row);
        int64_t count = table_number(row, "compilations");
        const char *cause = table_text(row, "cause");
        json_array_append_new(
            table_list(straggler, "evidence"),
            table_format("%s compilation%s of %s, %s, that %s did not make%s%s",
                         say_count(count).text, plural(count), json_string_value(label),
                         say_duration(table_number(row, "compile_time_us")).text, others,
                         !*cause     ? ""
                         : count > 1 ? "; the first cause: "
                                     : "; the cause: ",
                         cause));
    }
    json_object_set_new(straggler, "unshared", rows);
}

/* What it compiled though half of the crew or more took it from a persistent cache. */
static struct tally count_lone_misses(const struct worker *worker, const struct crew *crew)
{
    struct tally misses = {0};
    for (size_t i = 0; i < worker->n_pieces; i++) {
        const struct piece *piece = &worker->pieces[i];
        if (!piece->hit && 2 * (size_t)piece->program->hits >= crew->count)
            tally_add(&misses, (struct tally){1, piece->time_us});
    }
    return misses;
}

/* It is what accounts for half of the stall, and else the worker's own speed. */
static void explain(json_t *straggler, const struct worker *worker, const struct crew *crew)
{
    const char *others = crew->count == 2 ? "the other" : "most others";
    int64_t half_us = table_number(straggler, "stall_us") / 2;
    struct tally misses = count_lone_misses(worker, crew);
    const char *reason = "slower";
    if (table_number(straggler, "unshared_excess_us") >= half_us) {
        reason = "unshared";
        explain_unshared(straggler, list_unshared(worker, crew), others);
    } else if (misses.compile_time_us >= half_us) {
        reason = "missed_cache";
        json_array_append_new(table_list(straggler, "evidence"),
                              table_format("%s compilation%s, %s, that %s found in the persistent "
                                           "cache",
                                           say_count(misses.count).text, plural(misses.count),
                                           say_duration(misses.compile_time_us).text, others));
    } else {
        table_mention(straggler, "evidence", "Most of that went to what the others compiled too.");
    }
    json_object_set_new(straggler, "reason", json_string(reason));
}

static void describe(json_t *straggler, const json_t *study, const struct crew *crew)
{
    const json_t *spread = json_object_get(study, "spread");
    AUTO(json_decref) json_t *label = workers_label(straggler);
    json_object_set_new(
        straggler, "text",
        table_format("%s is a straggler: it compiled for %s and %s %s for %s, so it may have "
                     "stalled %s for %s",
                     json_string_value(label),
                     say_duration(table_number(straggler, "compile_time_us")).text,
                     crew->count == 2 ? "the other" : "the typical", workers_noun(study),
                     say_duration(table_number(spread, "typical_us")).text,
                     crew->count == 2 ? "that one" : "the others",
                     say_duration(table_number(straggler, "stall_us")).text));
}

static json_t *find(const struct crew *crew, int64_t wall_us, json_t *spread)
{
    struct measure all = measure(crew, all_us), unshared = measure(crew, unshared_us);
    int64_t matters_us = MIN(wall_us / 100 * MATTERING_PERCENT, MATTERING_US);
    int64_t least_slower_us = MAX(all.median / (crew->count < TRUSTED_CREW ? 1 : 2), matters_us);
    int64_t least_unshared_us = MAX(unshared.median, matters_us);

    AUTO(json_decref) json_t *found = json_array();
    for (size_t i = 0; i < crew->count; i++) {
        int64_t slower_us = excess_us(&all, i, MAX(least_slower_us, LEAST_SLOWER_US));
        int64_t apart_us = excess_us(&unshared, i, MAX(least_unshared_us, LEAST_UNSHARED_US));

        /* What it compiled in place of the others' work held nobody up. */
        int64_t stall_us = MAX(slower_us, MIN(apart_us, all.values[i] - all.median));
        if (stall_us < MAX(matters_us, LEAST_UNSHARED_US))
            continue;
        json_t *straggler = json_copy(crew->workers[i]->row);
        table_add(straggler, "stall_us", stall_us);
        table_add(straggler, "unshared_excess_us", unshared.values[i] - unshared.median);
        table_add(straggler, "place", (int64_t)i);
        json_array_append_new(found, straggler);
    }
    table_add(spread, "typical_us", all.median);
    table_add(spread, "stragglers", (int64_t)json_array_size(found));
    free(all.values);
    free(unshared.values);
    return table_sorted(found, "stall_us");
}

static json_t *describe_spread(const json_t *study, const struct crew *crew)
{
    int64_t least_us = INT64_MAX, most_us = 0;
    for (size_t i = 0; i < crew->count; i++) {
        least_us = MIN(least_us, crew->workers[i]->time_us);
        most_us = MAX(most_us, crew->workers[i]->time_us);
    }
    const json_t *spread = json_object_get(study, "spread");
    int64_t ranks = table_number(spread, "ranks"), count = table_number(spread, "stragglers");
    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    if (ranks > 1)
        words_add(&words, "%s ranks on ", say_count(ranks).text);
    words_add(&words, "%s host%s compiled, each for %s", say_count(crew->hosts).text,
              plural(crew->hosts), say_duration(least_us).text);
    if (strcmp(say_duration(least_us).text, say_duration(most_us).text) != 0)
        words_add(&words, " to %s, typically %s", say_duration(most_us).text,
                  say_duration(table_number(spread, "typical_us")).text);
    if (count > 1)
        words_add(&words, ". %s are stragglers.", say_count(count).text);
    else
        words_add(&words, ". %s is a straggler.", count ? "One" : "None");
    return table_string(buffer);
}

void stragglers_add(json_t *study, const struct crew *crew)
{
    json_t *spread = json_object_get(study, "spread"), *straggler;
    json_t *stragglers = find(crew, table_number(json_object_get(study, "run"), "wall_us"), spread);
    size_t i;
    json_array_foreach(stragglers, i, straggler) {
        explain(straggler, crew->workers[table_number(straggler, "place")], crew);
        describe(straggler, study, crew);
        json_object_del(straggler, "place");
        json_object_del(straggler, "unshared_excess_us");
    }
    json_object_set_new(study, "stragglers", stragglers);
    json_object_set_new(spread, "text", describe_spread(study, crew));
}
