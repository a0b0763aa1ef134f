#include "storage/members.h"

#include <inttypes.h>

#include "storage/fragment.h"
#include "storage/lookup.h"

enum {
    MEMBERS_MAX = 2048,
};

/* The others may change while a process runs, and then the longer value is taken for the later. */
#define FIXED_FIELDS \
    (FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_HOST) | FIELD_BIT(FIELD_RANK) | FIELD_BIT(FIELD_PID))

int members_flush(struct members *members, struct error *error)
{
    struct store *store = members->writer->store;
    int r = writer_commit(members->writer, error);
    for (struct member *each = members->table; each; each = each->hh.next) {
        const struct life *life = &each->life;
        db_run(&store->db,
               "UPDATE process SET inferred = ?, started_us = ?, ended_us = nullif(?, 0),"
               " exit_status = nullif(?, 0) - 1, evicted = ?, dropped_min = ?, next_seq = ?"
               " WHERE id = ?",
               life->inferred, life->started_us, life->ended_us, life->exit_status_plus_one,
               life->evicted, life->dropped, (int64_t)each->source.next_seq, each->source.id);
        free(each->source.fragment);
    }
    HASH_FREE_ALL(members->table);
    members->latest = NULL;
    members->writer->batch.sources = NULL;
    return r ?: store_end(store, "write to", error);
}

static void load_description(struct store *store, struct source *source)
{
    struct lookup lookup = {.store = store};
    const struct entry *entry = lookup_get(&lookup, HOME_PROCESS, source->id);
    size_t size = lookup.size_bytes[HOME_PROCESS] - sizeof *entry;
    source->fragment = entry ? malloc(size) : NULL;
    if (source->fragment)
        memcpy(source->fragment, entry->fragment, size);
    else
        db_fail(&store->db, -ENOMEM, "out of memory");
    lookup_forget(&lookup, HOME_PROCESS);
}

static void load(struct writer *writer, struct member *member)
{
    struct db *db = &writer->store->db;
    struct source *source = &member->source;
    sqlite3_stmt *row =
        db_select(db,
                  "SELECT inferred, state, started_us, ended_us, exit_status + 1, evicted,"
                  " dropped_min, id, next_seq FROM process WHERE uid = ? AND producer = ?",
                  source->key.uid, source->key.producer);
    member->is_new = !db_next(db, row);
    if (member->is_new) {
        member->life = (struct life){true, PROCESS_COMPLETE, INT64_MAX};
        source->id = ++writer->last_source_id;
        writer_set_state(writer, source, PROCESS_COMPLETE);
        return;
    }
    member->life =
        (struct life){db_number(row, 0), db_number(row, 1), db_number(row, 2), db_number(row, 3),
                      db_number(row, 4), db_number(row, 5), db_number(row, 6)};
    source->id = db_number(row, 7);
    source->next_seq = (uint64_t)db_number(row, 8);
    source->state = member->life.state;
    source->described = true;
    sqlite3_reset(row);
    load_description(writer->store, source);
}

static int add(struct members *members, struct source_key key, struct error *error)
{
    int r = HASH_COUNT(members->table) >= MEMBERS_MAX ? members_flush(members, error) : 0;
    if (r < 0)
        return r;
    struct member *member = members->latest = malloc(sizeof *member);
    if (!member)
        return fail_memory(error);
    *member =
        (struct member){.source = {.key = key, .holders = 1, .next_seq = 1, .added = NO_PART}};
    HASH_ADD(hh, members->table, source.key, sizeof key, member);
    load(members->writer, member);
    return store_end(members->writer->store, "read", error);
}

static int compare(field_set id, const struct value *a, const struct value *b)
{
    if (a->number != b->number)
        return a->number > b->number ? 1 : -1;
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): text that is present is set
    return field_is_text(id) ? memcmp(a->text, b->text, a->length) : 0;
}

static bool is_default_run(field_set id, const struct event_view *event)
{
    return id == FIELD_RUN && strcmp(event_text(event, FIELD_RUN) ?: "", MEMBERS_DEFAULT_RUN) == 0;
}

static int describe(struct writer *writer, struct source *source, const struct event_view *event,
                    struct error *error)
{
    struct event_view known = {0};
    if (source->fragment)
        fragment_read(source->fragment, &known, ALL_FIELDS);
    bool changed = false;
    FOR_EACH_FIELD(id, event->present & field_sets.home[HOME_PROCESS]) {
        const struct value *value = &event->values[id];
        if (event_has(&known, id)) {
            int order = compare(id, value, &known.values[id]);
            if (order == 0 || is_default_run(id, event))
                continue;
            if (FIELD_BIT(id) & FIXED_FIELDS && !is_default_run(id, &known))
                return fail(error, -EEXIST,
                            "producer %016" PRIx64 " already has another %s; each process needs a "
                            "producer of its own",
                            (uint64_t)source->key.producer, fields[id].name);
            if (order < 0 && id != FIELD_RUN)
                continue;
        }
        known.values[id] = *value;
        known.present |= FIELD_BIT(id);
        changed = true;
    }
    return changed && writer_set_description(writer, source, &known) < 0 ? fail_memory(error) : 0;
}

int members_get(struct members *members, const struct event_view *event, struct member **member,
                struct error *error)
{
    struct source_key key = {event_number(event, FIELD_UID), event_number(event, FIELD_PRODUCER)};
    if (!members->latest || memcmp(&members->latest->source.key, &key, sizeof key) != 0)
        HASH_FIND(hh, members->table, &key, sizeof key, members->latest);
    int r = members->latest ? 0 : add(members, key, error);
    *member = members->latest;
    return r ?: describe(members->writer, &members->latest->source, event, error);
}

/* An incomplete process is completed when its spool arrives, and then ends later. */
static bool has_later_state(const struct life *a, const struct life *b)
{
    if (a->state == PROCESS_RUNNING || b->state == PROCESS_RUNNING)
        return b->state == PROCESS_RUNNING && (a->state != b->state || a->ended_us > b->ended_us);
    return a->ended_us != b->ended_us ? a->ended_us > b->ended_us : a->state == PROCESS_INCOMPLETE;
}

void members_take_life(struct members *members, struct member *member, const struct event_view *row)
{
    struct life *life = &member->life;
    int64_t started_us = event_number(row, FIELD_TIME);
    struct life told = {
        .state =
            (enum process_state)MIN((uint64_t)event_number(row, FIELD_STATE), PROCESS_INCOMPLETE),
        .ended_us = saturating_add(started_us, event_number(row, FIELD_DURATION_US))};
    if (life->inferred || has_later_state(&told, life)) {
        life->state = told.state;
        life->ended_us = told.ended_us;
    }
    life->started_us = life->inferred ? started_us : MIN(life->started_us, started_us);
    life->inferred = false;
    if (event_has(row, FIELD_EXIT_STATUS))
        life->exit_status_plus_one = saturating_add(event_number(row, FIELD_EXIT_STATUS), 1);
    life->evicted = MAX(life->evicted, event_number(row, FIELD_EVICTED));
    life->dropped = MAX(life->dropped, event_number(row, FIELD_DROPPED));
    if (life->state != member->source.state)
        writer_set_state(members->writer, &member->source, life->state);
}

void members_take_time(struct member *member, const struct event_view *event)
{
    struct life *life = &member->life;
    if (!life->inferred)
        return;
    int64_t end_us = event_number(event, FIELD_TIME);
    int64_t length_us =
        MAX(event_number(event, FIELD_COMPILE_TIME_US), event_number(event, FIELD_DURATION_US));
    life->started_us = MIN(life->started_us, MAX(end_us - MAX(length_us, 0), 0));
    life->ended_us = MAX(life->ended_us, end_us);
}
