#include "client/cli/fleet/fleet.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "client/cli/fleet/columns.h"
#include "client/cli/fleet/directory.h"
#include "client/cli/fleet/runs.h"

#define BY_TIME "time_us, uid, producer, seq"
#define BY_TIME_REVERSED "time_us DESC, uid DESC, producer DESC, seq DESC"

struct fleet {
    struct clickhouse server;
    struct directory directory;
    struct pile run_ids;
};

DEFINE_AUTO(struct fleet *, fleet_free)

int fleet_new(const char *url, struct fleet **made, struct error *error)
{
    AUTO(fleet_free) struct fleet *fleet = calloc(1, sizeof *fleet);
    if (!fleet)
        return fail_memory(error);
    int r = clickhouse_init(&fleet->server, url, error)
                ?: clickhouse_init_like(&fleet->directory.server, &fleet->server, error);
    if (r == 0)
        *made = TAKE(fleet);
    return r;
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    clickhouse_deinit(&fleet->server);
    directory_deinit(&fleet->directory);
    pile_deinit(&fleet->run_ids);
    free(fleet);
}

struct question {
    struct answer answer;
    struct fleet *fleet;
    const Wire__Query *query;
    struct where where;
    struct pile sql;
    struct sink *sink;
    field_set shown;
};

static void question_deinit(struct question *question)
{
    filter_deinit(&question->where.filter);
    pile_deinit(&question->sql);
}

#define AUTO_QUESTION __attribute__((cleanup(question_deinit)))

static int question_init(struct question *question, struct fleet *fleet, const Wire__Query *query,
                         struct error *error)
{
    *question = (struct question){.fleet = fleet,
                                  .query = query,
                                  .where = {fleet->server.database, .grep = query->grep},
                                  .shown = ALL_FIELDS};
    if (query->follow || query->after)
        return fail(error, -EINVAL, FLEET_HAS_NO_ORDER);
    int r = filter_init(&question->where.filter, query, error);
    return r == 0 && *query->run ? runs_find(&fleet->server, query, &question->where, error) : r;
}

static int pass_on(struct question *question, struct event_view *event, const int64_t *numbers)
{
    event->present &= question->shown;
    struct row row = {event, ALL_FIELDS, {numbers[0], numbers[1]}};
    return question->sink->row(question->sink, &row);
}

static int take_process(struct answer *answer, struct event_view *process, const int64_t *numbers,
                        struct error *error)
{
    struct question *question = (struct question *)answer;
    int64_t heard_us =
        saturating_add(event_number(process, FIELD_TIME), event_number(process, FIELD_DURATION_US));
    if (event_number(process, FIELD_STATE) == PROCESS_RUNNING &&
        heard_us < realtime_us() - SILENCE_MAX_US)
        event_set_number(process, FIELD_STATE, PROCESS_INCOMPLETE);
    directory_note(&question->fleet->directory, process);
    return pass_on(question, process, numbers);
}

static int take_event(struct answer *answer, struct event_view *event, const int64_t *numbers,
                      struct error *error)
{
    struct question *question = (struct question *)answer;
    int r = question->shown & COLUMNS_DESCRIBING
                ? directory_describe(&question->fleet->directory, answer, event, error)
                : 0;
    return r ?: pass_on(question, event, numbers);
}

static void ask_for_processes(struct question *question)
{
    const char *direction = question->query->reverse ? " DESC" : "";
    question->answer = (struct answer){COLUMNS_OF_PROCESSES, .take = take_process};
    answer_select(&question->answer, &question->sql);
    where_add_processes(&question->sql, &question->where);
    pile_format(&question->sql, " ORDER BY time_us%s, producer%s", direction, direction);
}

/* By a field that describes a process, each process has a share. */
static void ask_for_totals(struct question *question, enum field_id group)
{
    struct pile *sql = &question->sql;
    question->shown = FIELD_BIT(group);
    field_set columns = question->shown & COLUMNS_DESCRIBING
                            ? FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_PRODUCER)
                            : question->shown;
    question->answer = (struct answer){columns, 2, take_event};
    answer_select(&question->answer, sql);
    pile_format(sql, ", toInt64(sum(ifNull(`count`, 0)) + countIf(ifNull(`count`, 0) = 0)),"
                     " toInt64(sum(ifNull(compile_time_us, 0)))");
    where_add_events(sql, &question->where);
    pile_format(sql, " GROUP BY ");
    columns_add_names(sql, columns);
}

/* Finding the time of the Nth last reads few columns, and spares the server a sort of all. */
static int bound_last(struct question *question, struct error *error)
{
    AUTO_PILE struct pile sql = {0};
    pile_format(&sql, "SELECT min(time_us) FROM (SELECT time_us");
    where_add_events(&sql, &question->where);
    pile_format(&sql, " ORDER BY time_us DESC LIMIT %" PRId64 ")", question->query->last->count);
    int64_t first_us;
    int r = clickhouse_number(&question->fleet->server, sql.bytes, &first_us, error);
    if (r == 0)
        question->where.filter.since_us = MAX(question->where.filter.since_us, first_us);
    return r;
}

static void ask_for_events(struct question *question, bool by_time, field_set unread)
{
    const Wire__Query *query = question->query;
    struct pile *sql = &question->sql;
    question->answer = (struct answer){COLUMNS_OF_EVENTS & ~unread, .take = take_event};
    answer_select(&question->answer, sql);
    if (query->last) {
        pile_format(sql, " FROM (SELECT ");
        columns_add_names(sql, COLUMNS_OF_EVENTS);
    }
    where_add_events(sql, &question->where);
    if (query->last)
        pile_format(sql, " ORDER BY " BY_TIME_REVERSED " LIMIT %" PRId64 ")", query->last->count);
    pile_format(sql, " ORDER BY %s",
                query->reverse           ? BY_TIME_REVERSED
                : by_time || query->last ? BY_TIME
                                         : "uid, producer, seq");
}

static int explain(int r, struct error *error)
{
    return r == -ENOENT
               ? fail(error, r, "%.800s; has `xlact forward` sent it anything?", error->text)
               : r;
}

int fleet_ask(struct fleet *fleet, const Wire__Query *query, bool by_time,
              struct consumer *consumer, struct error *error)
{
    AUTO_QUESTION struct question question;
    int r = question_init(&question, fleet, query, error);
    int group = r == 0 && *query->count_by ? field_find(query->count_by, error) : 0;
    r = r ?: MIN(group, 0) ?: query->last ? bound_last(&question, error) : 0;
    if (r < 0)
        return explain(r, error);

    question.sink = &consumer->sink;
    if (query->processes)
        ask_for_processes(&question);
    else if (*query->count_by)
        ask_for_totals(&question, group);
    else
        ask_for_events(&question, by_time, consumer->unread);
    return explain(answer_read(&question.answer, &fleet->server, &question.sql, error), error);
}

int fleet_narrow(struct fleet *fleet, struct selection *selection, enum run_order order,
                 size_t count, size_t *total, struct error *error)
{
    struct pile *ids = &fleet->run_ids;
    ids->size = 0;
    bool by_events = selection_is_narrower_than_processes(selection);
    AUTO_QUESTION struct question question;
    int r = question_init(&question, fleet, &selection->query, error)
                ?: runs_list(&fleet->server, &question.where, by_events, order, count, ids, error);
    if (r == 0 && total)
        r = runs_count(&fleet->server, &question.where, by_events, total, error);
    for (size_t at = 0; r == 0 && at < ids->size; at += strlen(ids->bytes + at) + 1)
        r = selection_add(selection, FIELD_RUN, WIRE__CONDITION__TEST__EQUAL, ids->bytes + at,
                          error);
    return explain(r, error);
}
