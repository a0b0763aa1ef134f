#include "storage/intake.h"

#include <inttypes.h>

#include "base/clock.h"
#include "storage/ledger.h"
#include "storage/reorder.h"

/* What a producer could not have sent, or what would spoil a sum. */
static const struct {
    enum field_id id;
    int64_t max;
} ranges[] = {
    {FIELD_KIND, KIND_COUNT - 1},
    {FIELD_SEQ, 2 * LEDGER_MADE_SEQ - 1},
    {FIELD_TIME, UINT64_MAX / NS_PER_US},
    {FIELD_UID, UINT32_MAX},
    {FIELD_COUNT, INT64_MAX},
    {FIELD_DROPPED, 2 * SEQ_MAX},
};

static struct db *db_of(struct intake *intake)
{
    return &intake->writer.store->db;
}

int intake_begin(struct intake *intake, struct store *store, enum intake_mode mode,
                 struct error *error)
{
    *intake = (struct intake){.members.writer = &intake->writer, .mode = mode};
    ledger_open(&store->db);
    reorder_open(&store->db);
    db_run(&store->db, "BEGIN IMMEDIATE");
    store->db.enclosed = true;
    int r = writer_init(&intake->writer, store, error);
    intake->writer.batch.after_restart = false;
    intake->first_id = intake->writer.batch.first_id;
    return r;
}

int intake_flush(struct intake *intake, struct error *error)
{
    return members_flush(&intake->members, error);
}

static int commit_if_full(struct writer *writer, struct error *error)
{
    return writer_is_full(writer) ? writer_commit(writer, error) : 0;
}

int intake_process(struct intake *intake, const struct event_view *process, struct error *error)
{
    struct member *member;
    int r = members_get(&intake->members, process, &member, error);
    if (r < 0)
        return r;
    members_take_life(&intake->members, member, process);
    return commit_if_full(&intake->writer, error);
}

/* The rows of a batch have consecutive ids, so a gap starts another. */
static int skip_to_id(struct writer *writer, int64_t id, struct error *error)
{
    struct batch *batch = &writer->batch;
    if (id <= batch->first_id + (int64_t)batch->n_rows || id > INT64_MAX / 2)
        return 0;
    int r = writer_commit(writer, error);
    batch->first_id = id;
    return r ?: commit_if_full(writer, error);
}

static int append(struct intake *intake, struct member *member, const struct event_view *event,
                  struct error *error)
{
    struct writer *writer = &intake->writer;
    int r = intake->mode == INTAKE_MIRROR ? skip_to_id(writer, event_number(event, FIELD_ID), error)
                                          : 0;
    if (r == 0 && writer_append(writer, &member->source, event) < 0)
        return fail_memory(error);
    int64_t seq = event_number(event, FIELD_SEQ);
    if (seq >= 0 && seq < LEDGER_MADE_SEQ)
        member->source.next_seq = MAX(member->source.next_seq, (uint64_t)seq + 1);
    return r ?: commit_if_full(writer, error);
}

static int check_ranges(const struct event_view *event, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(ranges); i++) {
        int64_t number = event_number(event, ranges[i].id);
        if (number >= 0 && number <= ranges[i].max)
            continue;
        if (ranges[i].id == FIELD_TIME)
            return fail(error, -ERANGE, "the time is not between the years 1970 and 2554");
        return fail(error, -ERANGE, "%s is %" PRId64 ", which is not between 0 and %" PRId64,
                    fields[ranges[i].id].name, number, ranges[i].max);
    }
    return 0;
}

static bool is_repeat(struct intake *intake, struct member *member, const struct event_view *event)
{
    if (intake->mode == INTAKE_MIRROR)
        return false;
    if (!member->is_new && !member->is_indexed)
        ledger_index(db_of(intake), member->source.id, intake->first_id);
    member->is_indexed = true;
    return !ledger_enter(db_of(intake), member->source.id, event);
}

static int take_event(struct intake *intake, const struct event_view *event, struct error *error)
{
    struct member *member;
    int r = check_ranges(event, error) ?: members_get(&intake->members, event, &member, error);
    if (r != 0)
        return r;
    intake->strangers += member->life.started_us == INT64_MAX;
    members_take_time(member, event);
    if (is_repeat(intake, member, event)) {
        intake->repeats++;
        return store_end(intake->writer.store, "write to", error);
    }

    intake->added++;
    bool is_late = intake->mode != INTAKE_MIRROR &&
                   (uint64_t)event_number(event, FIELD_SEQ) + 1 < member->source.next_seq;
    if (!is_late && intake->mode != INTAKE_INTERLEAVE)
        return append(intake, member, event, error);
    reorder_hold(db_of(intake), member->source.id, event, is_late);
    return store_end(intake->writer.store, "write to", error);
}

int intake_event(struct intake *intake, const struct event_view *event, struct error *error)
{
    if (event_has(event, FIELD_PRODUCER) && event_has(event, FIELD_SEQ))
        return take_event(intake, event, error);

    struct event_view named = *event;
    if (!event_has(event, FIELD_PRODUCER))
        event_set_number(&named, FIELD_PRODUCER,
                         (int64_t)ledger_digest(event, field_sets.home[HOME_PROCESS]));
    if (!event_has(event, FIELD_SEQ))
        event_set_number(&named, FIELD_SEQ, ledger_make_seq(db_of(intake), &named));
    return take_event(intake, &named, error);
}

void intake_start_input(struct intake *intake)
{
    ledger_start_input(db_of(intake));
}

bool intake_has_inferred(struct intake *intake, const struct event_view *process)
{
    return db_value(db_of(intake), "SELECT inferred FROM process WHERE uid = ? AND producer = ?",
                    event_number(process, FIELD_UID), event_number(process, FIELD_PRODUCER));
}

void intake_drop_idle_runs(struct intake *intake)
{
    /* The store may be passed on, so nothing of them stays in its free space. */
    db_script(db_of(intake),
              "PRAGMA secure_delete = ON;"
              "DELETE FROM process WHERE (uid, ifnull(run, id)) NOT IN (SELECT p.uid,"
              " ifnull(run, id) FROM process p JOIN part ON process = id WHERE events > 0);"
              "DELETE FROM part WHERE process NOT IN (SELECT id FROM process);"
              "PRAGMA incremental_vacuum");
}

static int append_released(void *context, const struct event_view *event, struct error *error)
{
    struct intake *intake = context;
    struct member *member;
    return check_ranges(event, error) ?: members_get(&intake->members, event, &member, error)
               ?: append(intake, member, event, error);
}

int intake_end(struct intake *intake, int r, struct error *error)
{
    struct store *store = intake->writer.store;
    r = r ?: intake_flush(intake, error) ?: reorder_recall(&intake->writer, error);
    r = r ?: reorder_release(&store->db, append_released, intake, error);
    if (r < 0)
        db_fail(&store->db, r, "given up");

    struct error later;
    int flushed = intake_flush(intake, r < 0 ? &later : error);
    r = r ?: flushed;
    writer_deinit(&intake->writer);
    store->db.enclosed = false;
    int ended = store_end(store, "write to", r < 0 ? &later : error);
    return r ?: ended;
}
