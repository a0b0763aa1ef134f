#include "storage/survey.h"

#include "base/clock.h"

/* A block that takes longer has about as much text as events, and is as quickly read outright. */
#define SURVEY_MAX_NS (2 * NS_PER_MS)

enum {
    PROBES_MAX = 4, /* of one field in one block */
};

struct id_range survey_block_of(struct db *db, int64_t id)
{
    int64_t next = db_value(db, "SELECT min(block) FROM part WHERE block > ?", id);
    return (struct id_range){db_value(db, "SELECT max(block) FROM part WHERE block <= ?", id),
                             next ? next - 1 : INT64_MAX};
}

struct id_range survey_ids_of_run(struct lookup *lookup, const char *sql)
{
    struct db *db = &lookup->store->db;
    sqlite3_stmt *row = db_select(db, sql, lookup->run.uid);
    if (row)
        sqlite3_bind_text(row, 2, lookup->run.id.text, -1, SQLITE_STATIC);
    return db_next(db, row) ? (struct id_range){db_number(row, 0), db_number(row, 1)}
                            : (struct id_range){1, 0};
}

struct id_range survey_run(struct lookup *lookup)
{
    return survey_ids_of_run(lookup,
                             "SELECT min(block), max(last_id) FROM process p"
                             " CROSS JOIN part ON process = p.id WHERE p.uid = ? AND run = ?");
}

/* SURVEY_SUMMARIES here says that the times of all the wanted parts are wanted. */
static enum survey survey_parts(struct lookup *lookup, int64_t block)
{
    struct db *db = &lookup->store->db;
    const struct filter *filter = &lookup->filter;
    sqlite3_stmt *row = db_select(
        db,
        "SELECT process, min_us <= ?2 AND max_us >= ?1, min_us >= ?1 AND max_us <= ?2"
        " FROM part WHERE block = ?3 AND events > 0 AND (uid = ?4 OR ?5)",
        filter->since_us, filter->until_us, block, lookup->viewer.uid, lookup->viewer.sees_all);
    bool some = false, all = true;
    while (db_next(db, row)) {
        struct entry *process = lookup_get(lookup, HOME_PROCESS, db_number(row, 0));
        if (lookup_judge(lookup, process) != VERDICT_FAILS) {
            some |= db_number(row, 1);
            all &= db_number(row, 2);
        }
    }
    return !some ? SURVEY_SKIP : all ? SURVEY_SUMMARIES : SURVEY_EVENTS;
}

static enum verdict best_verdict(struct lookup *lookup, enum field_home home, struct id_range block,
                                 int64_t deadline_ns)
{
    if (!filter_tests(&lookup->filter, home) && !lookup->filter.pattern)
        return VERDICT_FOUND;
    enum verdict best = VERDICT_FAILS;
    sqlite3_stmt *row = lookup_select(lookup, home, block.low, block.high);
    while (best != VERDICT_FOUND && db_next(&lookup->store->db, row)) {
        enum verdict verdict = lookup_judge(lookup, lookup_take(lookup, home, row));
        best = monotonic_ns() > deadline_ns ? VERDICT_FOUND : MAX(best, verdict);
    }
    return best;
}

/* Text is UTF-8, so all that starts with ?4 sorts before ?4 and a byte of 0xff. */
#define PROBE(table, column)                                                            \
    "SELECT 1 FROM " table " WHERE id BETWEEN ?1 AND ?2 AND " column " BETWEEN ?4 AND " \
    "iif(?3, ?4 || CAST(x'ff' AS TEXT), ?4) LIMIT 1"

/* Whether the block has none of the values that the filter asks of a field. SQLite tells that ten
 * times sooner than we can read its rows. */
static bool lacks(struct lookup *lookup, struct id_range block, enum field_id field,
                  const char *sql)
{
    struct db *db = &lookup->store->db;
    const struct filter *filter = &lookup->filter;
    size_t probes = 0;
    for (size_t i = 0; i < filter->n_conditions; i++) {
        const struct condition *condition = &filter->conditions[i];
        if (condition->field != field || condition->test == WIRE__CONDITION__TEST__NOT_EQUAL)
            continue;
        if (condition->absent || ++probes > PROBES_MAX)
            return false;
        sqlite3_stmt *probe = db_select(db, sql, block.low, block.high,
                                        condition->test == WIRE__CONDITION__TEST__PREFIX);
        if (probe && field_is_text(field))
            sqlite3_bind_text(probe, 4, condition->value.text, -1, SQLITE_STATIC);
        else if (probe)
            sqlite3_bind_int64(probe, 4, condition->value.number);
        if (db_first(db, probe))
            return false;
    }
    return probes > 0;
}

enum survey survey_block(struct lookup *lookup, struct id_range block, bool for_totals)
{
    const struct filter *filter = &lookup->filter;
    enum survey survey = survey_parts(lookup, block.low);
    if (survey == SURVEY_SKIP || lacks(lookup, block, FIELD_KIND, PROBE("subject", "kind")) ||
        lacks(lookup, block, FIELD_NAME, PROBE("subject", "name")) ||
        lacks(lookup, block, FIELD_ANNOTATION, PROBE("scope", "annotation")))
        return SURVEY_SKIP;
    if (survey == SURVEY_SUMMARIES && for_totals && !filter->pattern &&
        !filter_tests(filter, HOME_SCOPE) && !filter_tests(filter, HOME_EVENT))
        return survey;

    int64_t deadline_ns = monotonic_ns() + SURVEY_MAX_NS;
    enum verdict subjects = best_verdict(lookup, HOME_SUBJECT, block, deadline_ns);
    if (subjects == VERDICT_FAILS)
        return SURVEY_SKIP;
    enum verdict scopes = best_verdict(lookup, HOME_SCOPE, block, deadline_ns);
    return scopes != VERDICT_FAILS && MAX(subjects, scopes) == VERDICT_FOUND ? SURVEY_EVENTS
                                                                             : SURVEY_SKIP;
}
