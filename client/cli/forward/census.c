#include "client/cli/forward/census.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "client/cli/source/source.h"

enum {
    NAMED_MAX = 200, /* within the conditions that a query may have */
};

#define SWEEP_PERIOD_US (3600 * US_PER_S)
#define RETURN_MAX_US (US_PER_S * 3600 * 24 * 30)

enum question {
    ASK_ALL,
    ASK_NEWEST,
    ASK_KNOWN, /* one that began after ASK_NEWEST is for the next look, with all that did */
};

struct census {
    struct consumer consumer;
    struct checkpoint *checkpoint;
    struct remote *remote;
    bool late;
    enum question question;
};

static bool take_process(struct sink *sink, const struct row *row)
{
    struct census *census = (struct census *)sink;
    struct checkpoint *checkpoint = census->checkpoint;
    const struct event_view *process = row->event;
    struct known_process known;
    if (!checkpoint_find(checkpoint, process_key_of(process), &known) &&
        census->question == ASK_KNOWN)
        return true;

    bool same = known.listed && !known.gone && known.digest == process_digest(process);
    bool held = census->late && (known.held || !same);
    if (!same || held != known.held || known.state == PROCESS_RUNNING ||
        known.evicted != event_number(process, FIELD_EVICTED))
        known.id = checkpoint_describe(checkpoint, process,
                                       known.listed || census->question != ASK_KNOWN, held);
    db_run(&checkpoint->db, "INSERT OR IGNORE INTO seen VALUES (?)", known.id);

    /* The daemon lists them as it first met them, so all before this one are known too. */
    return !checkpoint->db.failure && !(same && census->question == ASK_NEWEST);
}

static int ask(struct census *census, enum question question, Wire__Query *query,
               struct error *error)
{
    census->consumer = (struct consumer){{take_process, source_ignore_notice}};
    census->question = question;
    query->processes = true;
    query->reverse = question == ASK_NEWEST;
    return source_ask_daemon(census->remote, query, &census->consumer, error);
}

#define UNSEEN "NOT gone AND id NOT IN seen"
#define OVERDUE "open AND (state = 0 OR (held AND NOT ?1)) AND " UNSEEN

/* Nobody will learn how one that was running came to its end. */
#define MARK_GONE                                                    \
    "UPDATE process SET gone = 1, state = iif(state = 0, 2, state)," \
    " digest = iif(state = 0, ~digest, digest) WHERE "

static int sweep(struct census *census, struct place *place, struct error *error)
{
    struct db *db = &census->checkpoint->db;
    place->swept_us = realtime_us();
    int r = ask(census, ASK_ALL, &(Wire__Query)WIRE__QUERY__INIT, error);
    db_run(db, MARK_GONE UNSEEN);

    /* One that is incomplete may yet come back, to go on with its numbers. */
    db_run(db, "DELETE FROM process WHERE gone AND NOT open AND (state = 1 OR started_us < ?)",
           place->swept_us - RETURN_MAX_US);
    return r;
}

/* Those whose end lies before the last look, as that of one that was killed may. 1 if too many. */
static int ask_by_name(struct census *census, struct error *error)
{
    struct db *db = &census->checkpoint->db;
    char producers[NAMED_MAX][17];
    Wire__Condition conditions[NAMED_MAX], *list[NAMED_MAX];
    Wire__Query query = WIRE__QUERY__INIT;
    query.conditions = list;
    query.since_us = INT64_MAX;

    sqlite3_stmt *row = db_select(
        db, "SELECT producer, started_us * listed FROM process WHERE " OVERDUE, census->late);
    for (size_t i = 0; db_next(db, row); query.n_conditions = ++i) {
        if (i == NAMED_MAX) {
            sqlite3_reset(row);
            return 1;
        }
        snprintf(producers[i], sizeof producers[i], "%016" PRIx64, db_number(row, 0));
        conditions[i] = (Wire__Condition)WIRE__CONDITION__INIT;
        conditions[i].field = (char *)fields[FIELD_PRODUCER].name;
        conditions[i].value = producers[i];
        list[i] = &conditions[i];
        query.since_us = MIN(query.since_us, db_number(row, 1));
    }
    if (query.n_conditions == 0)
        return 0;
    int r = ask(census, ASK_KNOWN, &query, error);
    db_run(db, MARK_GONE OVERDUE, census->late);
    return r;
}

/* Returns 1 if that was not enough. */
static int look(struct census *census, const struct place *place, struct error *error)
{
    struct db *db = &census->checkpoint->db;
    Wire__Query recent = WIRE__QUERY__INIT;
    recent.since_us = MIN(place->looked_us, realtime_us());
    bool any_runs = db_value(db, "SELECT 1 FROM process WHERE open AND state = 0");
    int r = ask(census, ASK_NEWEST, &(Wire__Query)WIRE__QUERY__INIT, error);
    if (r == 0 && any_runs)
        r = ask(census, ASK_KNOWN, &recent, error);
    r = r ?: ask_by_name(census, error);

    /* One that was incomplete can come back, or a spool complete it, with no event to say so. */
    const Wire__Status *status = NULL;
    r = r ?: remote_status(census->remote, &status, error);
    return r
               ?: status->incomplete !=
                      db_value(db, "SELECT count(*) FROM process WHERE state = 2 AND NOT gone");
}

int census_take(struct checkpoint *checkpoint, struct remote *remote, unsigned mode,
                struct error *error)
{
    struct db *db = &checkpoint->db;
    struct census census = {.checkpoint = checkpoint, .remote = remote, .late = mode & CENSUS_LATE};
    struct place place = checkpoint->place;
    int64_t now_us = realtime_us();

    checkpoint_begin(checkpoint);
    db_run(db, "CREATE TEMP TABLE IF NOT EXISTS seen (id INTEGER PRIMARY KEY)");
    bool all = (mode & CENSUS_SWEEP) || llabs(now_us - place.swept_us) > SWEEP_PERIOD_US;
    int r = all ? 1 : look(&census, &place, error);
    place.looked_us = now_us;
    if (r > 0) {
        r = sweep(&census, &place, error);
        checkpoint_save_place(checkpoint, &place);
    }
    db_run(db, "UPDATE process SET held = 0 WHERE open AND gone AND held AND NOT ?", census.late);
    db_run(db, "DELETE FROM seen");
    r = checkpoint_end(checkpoint, r, error);
    if (r == 0)
        checkpoint->place = place;
    return r;
}
