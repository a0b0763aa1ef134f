#include "client/cli/study/run_facts.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "client/cli/common/outcome.h"

struct known_host {
    UT_hash_handle hh;
    uint64_t key;
    int64_t started_us;
    struct spans compiling;
};

/* One function, compiled for one signature under one annotation. */
struct known_work {
    UT_hash_handle hh;
    uint64_t key;
    int64_t count, longest_us;
};

struct known_run {
    UT_hash_handle hh;
    uint64_t key;
    json_t *row;
    struct spans alive, launched, compiling;
    struct span launch; /* from the first start to the last end; empty without `xlact run` */
    int64_t started_us, running_launchers;
    struct tally compilations;
    int64_t eager;
    json_t *living; /* the keys of its running processes, if it has any */
    bool has_living_compiler;
    struct known_host *hosts;
    struct known_work *work; /* only if it has several hosts */
};

uint64_t run_facts_key(const struct event_view *event)
{
    uint64_t key = table_digest(event, FIELD_RUN, (uint64_t)event_number(event, FIELD_UID));
    return table_digest(event, FIELD_RUN_NAME, key);
}

static struct known_run *find(struct run_facts *facts, const struct event_view *event)
{
    int64_t process = table_process_key(event);
    if (facts->latest && facts->latest_process == process)
        return facts->latest;
    uint64_t key = run_facts_key(event);
    facts->latest_process = process;
    facts->latest_host = NULL;
    HASH_FIND(hh, facts->table, &key, sizeof key, facts->latest);
    return facts->latest;
}

json_t *run_facts_find(struct run_facts *facts, const struct event_view *event)
{
    const struct known_run *run = find(facts, event);
    return run ? run->row : NULL;
}

/* The event is the one that find() was last given. */
static struct known_host *host_of(struct run_facts *facts, struct known_run *run,
                                  const struct event_view *event)
{
    if (facts->latest_host)
        return facts->latest_host;
    uint64_t key = table_digest(event, FIELD_HOST, 0);
    struct known_host *host;
    HASH_FIND(hh, run->hosts, &key, sizeof key, host);
    if (!host) {
        host = table_allocate(sizeof *host);
        *host = (struct known_host){.key = key, .started_us = INT64_MAX};
        HASH_ADD(hh, run->hosts, key, sizeof key, host);
    }
    return facts->latest_host = host;
}

int64_t run_facts_origin(struct run_facts *facts, const struct event_view *event)
{
    struct known_run *run = find(facts, event);
    return run ? host_of(facts, run, event)->started_us : 0;
}

static struct known_run *add_run(struct run_facts *facts, const struct event_view *process)
{
    struct known_run *run = table_allocate(sizeof *run);
    *run = (struct known_run){.key = run_facts_key(process),
                              .row = json_object(),
                              .launch = {INT64_MAX, 0},
                              .started_us = INT64_MAX};
    table_copy(run->row, process,
               FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_RUN_NAME) | FIELD_BIT(FIELD_UID) |
                   FIELD_BIT(FIELD_HOST));
    HASH_ADD(hh, facts->table, key, sizeof run->key, run);
    return run;
}

static void add_launcher(struct known_run *run, const struct event_view *process, struct span life)
{
    bool running = event_number(process, FIELD_STATE) == PROCESS_RUNNING;
    table_copy(run->row, process, FIELD_BIT(FIELD_COMMAND));
    if (!table_number(run->row, "exit_status"))
        table_copy(run->row, process, FIELD_BIT(FIELD_EXIT_STATUS));
    run->running_launchers += running;
    if (!running && !event_has(process, FIELD_EXIT_STATUS))
        return;
    spans_add(&run->launched, life);
    run->launch = (struct span){MIN(run->launch.start_us, life.start_us),
                                MAX(run->launch.end_us, life.end_us)};
}

/* The first process that has a framework speaks for the run, and else the first of all. */
static void add_member(struct known_run *run, const struct event_view *process)
{
    if (!table_number(run->row, "processes") ||
        (event_has(process, FIELD_FRAMEWORK) && !*table_text(run->row, "framework")))
        table_copy(run->row, process,
                   FIELD_BIT(FIELD_PROGRAM) | FIELD_BIT(FIELD_FRAMEWORK) |
                       FIELD_BIT(FIELD_FRAMEWORK_VERSION) | FIELD_BIT(FIELD_FLAGS));
    table_add(run->row, "processes", 1);
    if (event_number(process, FIELD_STATE) != PROCESS_RUNNING)
        return;
    int64_t key = table_process_key(process);
    run->living = run->living ?: json_object();
    json_object_setn_new_nocheck(run->living, (const char *)&key, sizeof key, json_true());
}

void run_facts_add_process(void *context, const struct event_view *process)
{
    struct known_run *run = find(context, process) ?: add_run(context, process);
    int64_t started_us = event_number(process, FIELD_TIME);
    struct span life = {started_us,
                        saturating_add(started_us, event_number(process, FIELD_DURATION_US))};
    spans_add(&run->alive, life);
    struct known_host *host = host_of(context, run, process);
    host->started_us = MIN(host->started_us, started_us);
    run->started_us = MIN(run->started_us, started_us);
    json_object_set_new(run->row, "started_us", json_integer(run->started_us));
    if (event_has(process, FIELD_COMMAND))
        add_launcher(run, process, life);
    else
        add_member(run, process);
    table_add(run->row, "dropped", event_number(process, FIELD_DROPPED));
    table_add(run->row, "evicted", event_number(process, FIELD_EVICTED));
    table_add(run->row, "incomplete", event_number(process, FIELD_STATE) == PROCESS_INCOMPLETE);
}

json_t *run_facts_list(const struct run_facts *facts)
{
    AUTO(json_decref) json_t *rows = json_array();
    for (const struct known_run *run = facts->table; run; run = run->hh.next)
        json_array_append(rows, run->row);
    return table_sorted(rows, "started_us");
}

static void add_work(struct known_run *run, const struct event_view *event, int64_t time_us)
{
    uint64_t key = table_digest(event, FIELD_SIGNATURE, table_digest(event, FIELD_NAME, 0));
    key = table_digest(event, FIELD_ANNOTATION, table_digest(event, FIELD_DEFINITION, key));
    struct known_work *work;
    HASH_FIND(hh, run->work, &key, sizeof key, work);
    if (!work) {
        work = table_allocate(sizeof *work);
        *work = (struct known_work){.key = key};
        HASH_ADD(hh, run->work, key, sizeof key, work);
    }
    work->count++;
    work->longest_us = MAX(work->longest_us, time_us);
}

void run_facts_add_compilation(struct run_facts *facts, const struct event_view *compilation)
{
    struct known_run *run = find(facts, compilation);
    if (!run)
        return;
    struct span span = compilation_span(compilation);
    tally_add(&run->compilations, (struct tally){1, span.end_us - span.start_us});
    run->eager += event_number(compilation, FIELD_EAGER) != 0;
    if (run->living && !run->has_living_compiler)
        run->has_living_compiler = json_object_getn(
            run->living, (const char *)&facts->latest_process, sizeof facts->latest_process);
    spans_add(&run->compiling, span);
    if (HASH_COUNT(run->hosts) > 1) {
        spans_add(&host_of(facts, run, compilation)->compiling, span);
        add_work(run, compilation, span.end_us - span.start_us);
    }
    if (!run->launched.length)
        spans_add(&run->alive, span);
}

/* What a launcher leaves behind counts only if it has compiled, as a pool's idle workers have not.
 */
static const char *state_of(const struct known_run *run)
{
    if (run->launch.end_us ? run->running_launchers || run->has_living_compiler
                           : run->living != NULL)
        return "running";
    return table_number(run->row, "incomplete") ? "incomplete" : "complete";
}

/*
 * Clocks that differ spread what all hosts compile at once over many seconds. So across hosts the
 * time is at most what it would be if they did all equal work together, but at least any one's own.
 */
static int64_t finish_compiling(struct known_run *run, struct span window)
{
    int64_t covered_us = spans_finish(&run->compiling, window), busiest_us = 0, together_us = 0;
    int64_t processes = MAX(table_number(run->row, "processes"), 1);
    for (struct known_host *host = run->hosts; host; host = host->hh.next) {
        int64_t own_us = spans_finish(&host->compiling, window);
        busiest_us = MAX(busiest_us, own_us);
    }
    for (const struct known_work *work = run->work; work; work = work->hh.next)
        for (int64_t left = work->count; left > 0; left -= processes)
            together_us = saturating_add(together_us, work->longest_us);
    return run->work ? MIN(covered_us, MAX(together_us, busiest_us)) : covered_us;
}

static void finish(struct known_run *run, struct span window)
{
    json_t *row = run->row;
    int64_t alive_us = spans_finish(&run->alive, window);
    int64_t launched_us = spans_finish(&run->launched, window);
    if (run->launch.end_us)
        window = (struct span){MAX(window.start_us, run->launch.start_us),
                               MIN(window.end_us, run->launch.end_us)};
    int64_t wall_us = run->launch.end_us ? launched_us : alive_us;
    int64_t compiling_us = finish_compiling(run, window);

    struct timestamp timestamp = {0};
    json_object_set_new(row, "started",
                        json_string(timestamp_rfc3339(&timestamp, run->started_us)));
    json_object_set_new(row, "state", json_string(state_of(run)));
    if (!*table_text(row, "program"))
        json_object_set(row, "program", json_object_get(row, "command"));
    table_add(row, "processes", 0);
    table_add(row, "unattached", table_number(row, "processes") == 0);
    table_add(row, "killed", table_number(row, "exit_status") > EXIT_SIGNALLED);
    table_add(row, "wall_us", wall_us);
    table_add(row, "compilations", run->compilations.count);
    table_add(row, "eager_compilations", run->eager);
    table_add(row, "compile_time_us", run->compilations.compile_time_us);
    table_add(row, "compiling_us", MIN(compiling_us, wall_us));
    table_add(row, "hosts", HASH_COUNT(run->hosts));
    HASH_FREE_ALL(run->hosts);
    HASH_FREE_ALL(run->work);
    json_decref(run->living);
    json_decref(row);
}

void run_facts_finish(struct run_facts *facts, const Wire__Query *query)
{
    for (struct known_run *run = facts->table; run; run = run->hh.next)
        finish(run, (struct span){query->since_us, query->until_us ?: INT64_MAX});
    HASH_FREE_ALL(facts->table);
    facts->latest = NULL;
    facts->latest_host = NULL;
}

json_t *run_facts_doubt(const json_t *run)
{
    int64_t dropped = table_number(run, "dropped"), evicted = table_number(run, "evicted");
    int64_t incomplete = table_number(run, "incomplete");
    char buffer[256];
    struct words words = WORDS_IN(buffer);
    if (dropped)
        words_add(&words, "; %s event%s LOST", say_count(dropped).text, plural(dropped));
    if (evicted)
        words_add(&words, "; %s event%s removed by retention", say_count(evicted).text,
                  plural(evicted));
    if (incomplete)
        words_add(&words, "; the record of %s process%s is incomplete", say_count(incomplete).text,
                  incomplete == 1 ? "" : "es");
    return words.length ? json_string(buffer + 2) : NULL;
}

json_t *run_facts_sum(const json_t *runs)
{
    static const char *const sums[] = {
        "unattached",   "killed",          "processes",         "dropped",
        "evicted",      "incomplete",      "wall_us",           "compiling_us",
        "compilations", "compile_time_us", "eager_compilations"};
    json_t *sum = json_copy(json_array_get(runs, 0)) ?: json_object();
    for (size_t i = 1; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        for (size_t s = 0; s < ARRAY_LENGTH(sums); s++)
            json_object_set_new(sum, sums[s],
                                json_integer(saturating_add(table_number(sum, sums[s]),
                                                            table_number(run, sums[s]))));
        if (strcmp(table_text(run, "state"), "complete") != 0)
            json_object_set(sum, "state", json_object_get(run, "state"));
    }
    table_add(sum, "runs", (int64_t)json_array_size(runs));
    return sum;
}

struct phrase run_facts_say_start(const json_t *run)
{
    struct timestamp timestamp = {0};
    const char *start = timestamp_local(&timestamp, table_number(run, "started_us"));
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*s", (int)strcspn(start, "."), start);
    return phrase;
}

json_t *run_facts_title(const json_t *run)
{
    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    if (table_number(run, "runs") == 0)
        return json_string("No run matches.");
    if (table_number(run, "runs") > 1)
        words_add(&words,
                  "%s runs together. The last: ", say_count(table_number(run, "runs")).text);
    words_add(&words, "%s", table_text(run, "program"));
    if (*table_text(run, "framework"))
        words_add(&words, " on %s %s", table_text(run, "framework"),
                  table_text(run, "framework_version"));
    words_add(&words, ", run %s", table_text(run, "run"));
    if (*table_text(run, "run_name"))
        words_add(&words, " (%s)", table_text(run, "run_name"));
    if (table_number(run, "hosts") > 1)
        words_add(&words, " on %s hosts", say_count(table_number(run, "hosts")).text);

    words_add(&words, ", started %s", run_facts_say_start(run).text);
    if (strcmp(table_text(run, "state"), "running") == 0)
        words_add(&words, ", still running");
    else if (json_object_get(run, "exit_status"))
        words_add(&words, ", exit status %s", say_count(table_number(run, "exit_status")).text);
    words_add(&words, ".");
    return table_string(buffer);
}

void run_facts_pin(struct selection *selection, const json_t *run)
{
    selection->query.run = (char *)table_text(run, "run");
    selection->query.run_name = (char *)table_text(run, "run_name");
}

bool run_facts_is(const json_t *run, const struct event_view *event)
{
    return strcmp(table_text(run, "run"), event_text(event, FIELD_RUN)) == 0 &&
           strcmp(table_text(run, "run_name"), event_text(event, FIELD_RUN_NAME)) == 0;
}

int run_facts_select_program(struct selection *selection, const json_t *run,
                             char uid[static UID_TEXT_BYTES], struct error *error)
{
    const Wire__Condition__Test is = WIRE__CONDITION__TEST__EQUAL;
    snprintf(uid, UID_TEXT_BYTES, "%" PRId64, table_number(run, "uid"));
    selection_init(selection);
    return selection_add(selection, FIELD_UID, is, uid, error)
               ?: selection_add(selection, FIELD_PROGRAM, is, table_text(run, "program"), error);
}
