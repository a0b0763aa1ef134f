#include "client/cli/fleet/runs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/fleet/answer.h"

#define RUN_COLUMNS (FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_RUN_NAME))

struct search {
    struct answer answer;
    const char *text;
    struct run *run;
    int owners;
};

static int take_owner(struct answer *answer, struct event_view *row, const int64_t *numbers,
                      struct error *error)
{
    struct search *search = (struct search *)answer;
    struct run *run = search->run;
    if (search->owners++ > 0)
        return 1;
    bool by_id = search->text && strcmp(event_text(row, FIELD_RUN), search->text) == 0;
    run->uid = event_number(row, FIELD_UID);
    snprintf(run->id.text, sizeof run->id.text, "%s", event_text(row, FIELD_RUN));
    snprintf(run->name.text, sizeof run->name.text, "%s",
             by_id ? "" : event_text(row, FIELD_RUN_NAME));
    return 1;
}

/* Each user's best, and the caller's first. A launcher's old rows need no FINAL, as
 * its workers are newer. */
static void add_search(struct pile *sql, const struct where *where, const char *text)
{
    pile_format(sql, " FROM `%s`.processes WHERE notEmpty(run)", where->database);
    int64_t uid;
    if (filter_names_user(&where->filter, &uid))
        pile_format(sql, " AND uid = %" PRId64, uid);

    AUTO_PILE struct pile by_id = {0};
    pile_add(&by_id, "", 0);
    if (text) {
        where_add_text_test(&by_id, FIELD_RUN, text);
        pile_format(sql, " AND (%s OR ", by_id.bytes);
        where_add_text_test(sql, FIELD_RUN_NAME, text);
        pile_format(sql, ")");
        pile_format(&by_id, " DESC, ");
    }
    pile_format(sql, " ORDER BY uid = %u DESC, %stime_us DESC, producer %s", geteuid(), by_id.bytes,
                text ? "LIMIT 1 BY uid LIMIT 2" : "LIMIT 1");
}

int runs_find(struct clickhouse *server, const Wire__Query *query, struct where *where,
              struct error *error)
{
    const char *text = strcasecmp(query->run, "last") == 0 ? NULL : query->run;
    struct search search = {{RUN_COLUMNS, .take = take_owner}, text, &where->run};
    AUTO_PILE struct pile sql = {0};
    answer_select(&search.answer, &sql);
    add_search(&sql, where, text);
    int r = answer_read(&search.answer, server, &sql, error);
    if (r < 0)
        return r;
    if (search.owners == 0 || (search.owners > 1 && where->run.uid != geteuid()))
        return catalog_refuse_run(query->run, search.owners > 1, error);
    if (*query->run_name)
        snprintf(where->run.name.text, sizeof where->run.name.text, "%s", query->run_name);
    return 0;
}

struct listing {
    struct answer answer;
    struct pile *ids;
};

static int take_id(struct answer *answer, struct event_view *row, const int64_t *numbers,
                   struct error *error)
{
    const char *id = event_text(row, FIELD_RUN);
    pile_add(((struct listing *)answer)->ids, id, strlen(id) + 1);
    return 1;
}

static void add_runs(struct pile *sql, const struct where *where, bool by_events)
{
    pile_format(sql, " FROM (SELECT run, min(time_us) AS started_us, max(time_us) AS joined_us");
    where_add_processes(sql, where);
    pile_format(sql, " GROUP BY run, uid, run_name");
    if (by_events) {
        pile_format(sql, " HAVING max((uid, producer) GLOBAL IN (SELECT uid, producer");
        where_add_events(sql, where);
        pile_format(sql, "))");
    }
    pile_format(sql, ")");
}

int runs_list(struct clickhouse *server, const struct where *where, bool by_events,
              enum run_order order, size_t count, struct pile *ids, struct error *error)
{
    static const char *const keys[] = {[RUNS_NEWEST] = "started_us DESC",
                                       [RUNS_OLDEST] = "started_us",
                                       [RUNS_LAST_JOINED] = "joined_us DESC"};
    struct listing listing = {{FIELD_BIT(FIELD_RUN), .take = take_id}, ids};
    AUTO_PILE struct pile sql = {0};
    answer_select(&listing.answer, &sql);
    add_runs(&sql, where, by_events);
    pile_format(&sql, " ORDER BY %s, run LIMIT %zu", keys[order], count);
    return answer_read(&listing.answer, server, &sql, error);
}

int runs_count(struct clickhouse *server, const struct where *where, bool by_events, size_t *count,
               struct error *error)
{
    AUTO_PILE struct pile sql = {0};
    pile_format(&sql, "SELECT count()");
    add_runs(&sql, where, by_events);
    int64_t number = 0;
    int r = clickhouse_number(server, sql.bytes, &number, error);
    *count = (size_t)number;
    return r;
}
