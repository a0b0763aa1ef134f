#include "client/cli/study/workers.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/shared_cache.h"
#include "client/cli/study/stragglers.h"

struct known_worker {
    UT_hash_handle hh;
    uint64_t key;
    struct worker worker;
};

struct known_program {
    struct program first;
    UT_hash_handle hh;
    uint64_t key;

    /* How far through its repeats one worker has come. */
    const struct worker *visitor;
    struct program *visited;
};

static struct worker *worker_of(struct workers *workers, const struct event_view *event)
{
    int64_t rank = event_has(event, FIELD_RANK) ? MAX(event_number(event, FIELD_RANK), -1) : -1;
    uint64_t key = table_digest(event, FIELD_HOST, table_digest(event, FIELD_RUN, (uint64_t)rank));
    struct known_worker *known;
    HASH_FIND(hh, workers->table, &key, sizeof key, known);
    if (known)
        return &known->worker;
    json_t *row = json_object();
    table_copy(row, event, FIELD_BIT(FIELD_HOST) | (rank < 0 ? 0 : FIELD_BIT(FIELD_RANK)));
    known = table_allocate(sizeof *known);
    *known = (struct known_worker){.key = key, .worker = {row, table_text(row, "host"), rank}};
    HASH_ADD(hh, workers->table, key, sizeof key, known);
    return &known->worker;
}

static const json_t *function_of(struct workers *workers, const struct event_view *event)
{
    workers->functions = workers->functions ?: json_object();
    return table_row(workers->functions, "name", event_text(event, FIELD_NAME), "definition",
                     event_text(event, FIELD_DEFINITION), "site", event_text(event, FIELD_SITE),
                     NULL);
}

static struct program *program_of(struct workers *workers, const struct event_view *event)
{
    uint64_t key = table_digest(event, FIELD_DEFINITION, table_digest(event, FIELD_NAME, 0));
    key = table_digest(event, FIELD_SIGNATURE, key);
    struct known_program *known;
    HASH_FIND(hh, workers->programs, &key, sizeof key, known);
    if (known)
        return &known->first;
    known = table_allocate(sizeof *known);
    *known = (struct known_program){{function_of(workers, event)}, .key = key};
    HASH_ADD(hh, workers->programs, key, sizeof key, known);
    return &known->first;
}

void workers_add(struct workers *workers, const struct event_view *event, bool again)
{
    struct worker *worker = worker_of(workers, event);
    struct span span = compilation_span(event);
    struct piece piece = {program_of(workers, event), span.end_us - span.start_us, span.end_us,
                          event_number(event, FIELD_USED_PERSISTENT_CACHE),
                          event_has(event, FIELD_ERROR)};
    if (again && !piece.program->cause) {
        const char *cause = field_choice(FIELD_CAUSE, event_number(event, FIELD_CAUSE));
        piece.program->cause = event_has(event, FIELD_DETAIL)
                                   ? strdup(event_text(event, FIELD_DETAIL))
                               : event_has(event, FIELD_CAUSE) ? strdup(cause ?: "unknown")
                                                               : NULL;
    }
    if (worker->n_pieces == worker->capacity)
        worker->pieces = table_grow(worker->pieces, &worker->capacity, sizeof piece);
    worker->pieces[worker->n_pieces++] = piece;
    worker->time_us = saturating_add(worker->time_us, piece.time_us);
    worker->eager += event_number(event, FIELD_EAGER) != 0;
    worker->again += again;
    worker->hits += piece.hit;
}

/* The program that it is to this worker, who may have compiled the same before. */
static struct program *visit(struct known_program *known, const struct worker *worker)
{
    if (known->visitor != worker) {
        known->visitor = worker;
        return known->visited = &known->first;
    }
    if (!known->visited->repeat) {
        known->visited->repeat = table_allocate(sizeof(struct program));
        *known->visited->repeat = (struct program){known->first.function, known->first.cause};
    }
    return known->visited = known->visited->repeat;
}

static void count_programs(struct worker *worker)
{
    for (struct piece *piece = worker->pieces; piece < worker->pieces + worker->n_pieces; piece++) {
        struct program *program = piece->program =
            visit((struct known_program *)piece->program, worker);
        program->workers++;
        program->hits += piece->hit;
        if (piece->hit || piece->failed)
            continue;
        const struct worker *last = program->last_miss;
        program->hosts += !last || strcmp(last->host, worker->host) != 0;
        program->first_end_us = last ? MIN(program->first_end_us, piece->end_us) : piece->end_us;
        program->last_miss = worker;
    }
}

static int by_host_and_rank(const void *left, const void *right)
{
    const struct worker *a = *(struct worker *const *)left, *b = *(struct worker *const *)right;
    return strverscmp(a->host, b->host) ?: (a->rank > b->rank) - (a->rank < b->rank);
}

static void add_figures(json_t *row, const struct worker *worker)
{
    table_add(row, "compilations", (int64_t)worker->n_pieces);
    table_add(row, "eager_compilations", worker->eager);
    table_add(row, "recompilations", worker->again);
    table_add(row, "cache_hits", worker->hits);
    table_add(row, "compile_time_us", worker->time_us);
}

/* A host waits for its slowest rank, and not for their sum. */
static json_t *list_hosts(const struct crew *all)
{
    AUTO(json_decref) json_t *hosts = json_object();
    for (size_t i = 0; i < all->count; i++) {
        const struct worker *worker = all->workers[i];
        json_t *host = table_row(hosts, "host", worker->host, NULL);
        add_figures(host, worker);
        table_add(host, "ranks", worker->rank >= 0);
        table_add(host, "longest_us", MAX(worker->time_us - table_number(host, "longest_us"), 0));
    }
    return table_sorted(hosts, "longest_us");
}

/* Beside ranks, a process that has none is a helper, and no peer of theirs. */
static void keep_peers(struct crew *crew)
{
    size_t ranked = 0, kept = 0;
    for (size_t i = 0; i < crew->count; i++)
        ranked += crew->workers[i]->rank >= 0;
    for (size_t i = 0; i < crew->count; i++) {
        struct worker *worker = crew->workers[i];
        if (ranked > 1 && worker->rank < 0)
            continue;
        crew->hosts += !kept || strcmp(crew->workers[kept - 1]->host, worker->host) != 0;
        crew->workers[kept++] = worker;
    }
    crew->count = ranked > 1 || crew->hosts > 1 ? kept : 0;
}

static void compare(struct crew *crew, json_t *study)
{
    qsort(crew->workers, crew->count, sizeof(struct worker *), by_host_and_rank);
    AUTO(json_decref) json_t *hosts = list_hosts(crew);
    keep_peers(crew);
    if (crew->count == 0)
        return;

    AUTO(json_decref) json_t *ranks = json_array();
    for (size_t i = 0; i < crew->count; i++) {
        count_programs(crew->workers[i]);
        add_figures(crew->workers[i]->row, crew->workers[i]);
        if (crew->workers[i]->rank >= 0)
            json_array_append(ranks, crew->workers[i]->row);
    }
    json_object_set_new(study, "spread",
                        json_pack("{sIsIsI}", "hosts", (json_int_t)json_array_size(hosts), "ranks",
                                  (json_int_t)json_array_size(ranks), "workers",
                                  (json_int_t)crew->count));
    json_object_set(study, "hosts", hosts);
    json_object_set_new(study, "ranks", table_sorted(ranks, "compile_time_us"));
    stragglers_add(study, crew);
    shared_cache_add(study, crew);
}

static void release(struct workers *workers)
{
    for (struct known_worker *known = workers->table; known; known = known->hh.next) {
        json_decref(known->worker.row);
        free(known->worker.pieces);
    }
    for (struct known_program *known = workers->programs; known; known = known->hh.next) {
        free(known->first.cause);
        for (struct program *repeat = known->first.repeat, *next; repeat; repeat = next) {
            next = repeat->repeat;
            free(repeat);
        }
    }
    HASH_FREE_ALL(workers->table);
    HASH_FREE_ALL(workers->programs);
    json_decref(TAKE(workers->functions));
}

void workers_finish(struct workers *workers, json_t *study)
{
    AUTO(free)
    struct worker **all = table_allocate(HASH_COUNT(workers->table) * sizeof(struct worker *));
    struct crew crew = {all};
    for (struct known_worker *known = workers->table; known; known = known->hh.next)
        all[crew.count++] = &known->worker;
    if (crew.count > 1)
        compare(&crew, study);
    release(workers);
}

json_t *workers_label(const json_t *row)
{
    const char *host = table_text(row, "host");
    if (!json_object_get(row, "rank"))
        return table_format("host %s", *host ? host : "(unnamed)");
    return table_format("rank %" PRId64 "%s%s", table_number(row, "rank"), *host ? " on " : "",
                        host);
}

const char *workers_noun(const json_t *study)
{
    return table_number(json_object_get(study, "spread"), "ranks") > 1 ? "rank" : "host";
}
