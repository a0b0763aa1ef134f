#include "client/cli/top/snapshot.h"

#include <inttypes.h>

#include "base/units.h"
#include "client/cli/study/functions.h"
#include "client/cli/study/pending.h"

/* One job, while its row is made. */
struct moment {
    const struct watch *watch;
    const struct watched_job *job;
    json_t *row;
    int64_t running;      /* processes, its launcher too */
    struct span life;     /* up to now, if it runs */
    int64_t compiling_us; /* since when something has been in progress; else the end of its life */
};

static void list_starts(struct moment *moment, const struct member *member)
{
    AUTO(json_decref) json_t *starts = pending_list(member->pending);
    int64_t until_us = member->running ? moment->watch->ended_us : member->until_us;
    for (size_t i = 0; i < json_array_size(starts); i++) {
        json_t *start = json_copy(json_array_get(starts, i));
        int64_t started_us = MIN(MAX(table_number(start, "time"), 0), until_us);
        table_add(start, "elapsed_us", until_us - started_us);
        json_object_del(start, "process");
        json_object_del(start, "time");
        json_array_append_new(table_list(moment->row, member->running ? "compiling" : "unfinished"),
                              start);
        if (member->running)
            moment->compiling_us = MIN(moment->compiling_us, started_us);
    }
}

static void add_members(struct moment *moment)
{
    static const char *const lists[] = {"compiling", "unfinished"};
    int64_t now_us = moment->watch->ended_us;
    for (const struct member *member = moment->job->members; member; member = member->hh.next) {
        if (!member->listed)
            continue;
        moment->running += member->running;
        moment->life.end_us =
            MAX(moment->life.end_us, member->running ? now_us : MIN(member->until_us, now_us));
        list_starts(moment, member);
    }
    moment->compiling_us = MIN(moment->compiling_us, moment->life.end_us);
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
        json_object_set_new(moment->row, lists[i],
                            table_sorted(table_list(moment->row, lists[i]), "elapsed_us"));
}

/* What is in progress counts as far as it has come, unless a filter might turn it away. */
static int64_t compiling_within(const struct moment *moment, struct span window)
{
    window.end_us = MIN(window.end_us, moment->life.end_us);
    int64_t open_us = moment->watch->n_feeds == 1 ? moment->compiling_us : window.end_us;
    open_us = MIN(MAX(open_us, window.start_us), window.end_us);
    return busy_within(&moment->job->logbook->busy, (struct span){window.start_us, open_us}) +
           window.end_us - open_us;
}

static void add_figures(const struct moment *moment)
{
    const struct logbook *logbook = moment->job->logbook;
    int64_t now_us = moment->watch->ended_us, window_us = moment->watch->window_us;
    struct span life = moment->life;
    if (logbook->busy.length > 0)
        life.start_us = MIN(life.start_us, logbook->busy.stretches[0].span.start_us);
    struct span recent = {MAX(now_us - window_us, life.start_us), life.end_us};

    json_t *row = moment->row;
    table_add(row, "wall_us", MAX(life.end_us - life.start_us, 0));
    table_add(row, "compilations", logbook->compilations.count);
    table_add(row, "compile_time_us", logbook->compilations.compile_time_us);
    table_add(row, "compiling_us", compiling_within(moment, life));
    table_add(row, "recent_wall_us", MAX(recent.end_us - recent.start_us, 0));
    table_add(row, "recent_compilations", rate_count(&logbook->rate, window_us, now_us));
    table_add(row, "recent_compiling_us", compiling_within(moment, recent));
    table_add(row, "dropped", logbook->dropped);
    if (moment->job->last_compiled_us)
        table_add(row, "since_compilation_us", MAX(now_us - moment->job->last_compiled_us, 0));

    int64_t step_us = window_us / SNAPSHOT_TREND_STEPS;
    for (int64_t ago = SNAPSHOT_TREND_STEPS; ago > 0; ago--) {
        struct span step = {now_us - ago * step_us, now_us - (ago - 1) * step_us};
        int64_t percent = (100 * compiling_within(moment, step) + step_us - 1) / step_us;
        json_array_append_new(table_list(row, "trend"), json_integer(MIN(percent, 100)));
    }
}

/* The time comes before the name, which may run off the screen. */
static void describe_starts(struct words *words, const char *lead, const json_t *starts)
{
    const json_t *longest = json_array_get(starts, 0);
    AUTO(json_decref) json_t *label = functions_label(longest);
    words_add(words, "%s %s: %s", lead, say_duration(table_number(longest, "elapsed_us")).text,
              json_string_value(label));
    if (json_array_size(starts) > 1)
        words_add(words, ", and %zu more", json_array_size(starts) - 1);
}

/* Returns the job's state. */
static const char *describe(const struct moment *moment, struct words *words)
{
    const json_t *row = moment->row, *compiling = json_object_get(row, "compiling");
    struct phrase since = say_duration(table_number(row, "since_compilation_us"));
    if (json_array_size(compiling) > 0) {
        describe_starts(words, "has been compiling for", compiling);
        return "compiling";
    }
    if (!moment->running) {
        words_add(words, "ended %s ago",
                  say_duration(moment->watch->ended_us - moment->life.end_us).text);
        if (json_object_get(row, "exit_status"))
            words_add(words, " with exit status %" PRId64, table_number(row, "exit_status"));
        return "ended";
    }
    if (moment->job->last_compiled_us && !moment->job->announces) {
        words_add(words, "last compiled %s ago; it does not say when a compilation starts",
                  since.text);
        return "unknown";
    }
    if (moment->job->last_compiled_us)
        words_add(words, "is not compiling; its last compilation ended %s ago", since.text);
    else
        words_add(words, "has told of no compilation in %s",
                  say_duration(table_number(row, "wall_us")).text);
    return "running";
}

static void add_answer(const struct moment *moment)
{
    json_t *row = moment->row;
    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    words_add(&words, "%s (%s) ", table_text(row, "program"), table_text(row, "job"));
    json_object_set_new(row, "state", json_string(describe(moment, &words)));
    const json_t *unfinished = json_object_get(row, "unfinished");
    if (json_array_size(unfinished) > 0)
        describe_starts(&words, "; a process died after compiling for", unfinished);
    if (table_number(row, "dropped"))
        words_add(&words, "; %s event%s LOST", say_count(table_number(row, "dropped")).text,
                  plural(table_number(row, "dropped")));
    words_add(&words, ".");
    json_object_set_new(row, "text", table_string(buffer));
}

static json_t *make_row(const struct watch *watch, const struct watched_job *job)
{
    static const char *const facts[] = {"run",  "run_name", "program",   "framework",
                                        "host", "uid",      "processes", "exit_status"};
    json_t *row = json_object();
    const char *called = *table_text(job->facts, "run_name") ? "run_name" : "run";
    json_object_set(row, "job", json_object_get(job->facts, called));
    for (size_t i = 0; i < ARRAY_LENGTH(facts); i++)
        json_object_set(row, facts[i], json_object_get(job->facts, facts[i]));

    struct moment moment = {watch, job, row, .life = {job->started_us}, INT64_MAX};
    add_members(&moment);
    add_figures(&moment);
    add_answer(&moment);
    json_object_set_new(row, "storms", logbook_storms(job->logbook, watch->ended_us));
    json_object_set_new(row, "remarks", logbook_remarks(job->logbook, watch->ended_us));
    return row;
}

static int urgency_of(const json_t *row)
{
    const char *state = table_text(row, "state");
    return strcmp(state, "compiling") == 0 ? 0 : strcmp(state, "ended") != 0 ? 1 : 2;
}

json_t *snapshot_make(const struct watch *watch)
{
    AUTO(json_decref) json_t *groups = json_pack("[[][][]]");
    for (const struct watched_job *job = watch->jobs; job; job = job->hh.next) {
        if (!job->facts || job->outdated)
            continue;
        json_t *row = make_row(watch, job);
        json_array_insert_new(json_array_get(groups, (size_t)urgency_of(row)), 0, row);
    }
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(groups); i++)
        json_array_extend(rows, json_array_get(groups, i));
    return rows;
}
