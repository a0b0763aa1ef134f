#include "storage/writer.h"

#include <errno.h>

#include "base/clock.h"
#include "storage/fragment.h"

enum {
    BLOCK_EVENTS = 32768,
    SCRATCH_KEPT_BYTES = 64 << 10,

    /* About what each takes on disk, with its indexes and without its text. */
    EVENT_BYTES = 34,
    PROCESS_BYTES = 128,
};

#define BLOCK_MAX_NS (3600 * NS_PER_S)
#define IDENTITY_FIELDS                                                        \
    (FIELD_BIT(FIELD_PRODUCER) | FIELD_BIT(FIELD_UID) | FIELD_BIT(FIELD_PID) | \
     FIELD_BIT(FIELD_HOST))

int writer_init(struct writer *writer, struct store *store, struct error *error)
{
    *writer = (struct writer){.store = store, .batch.after_restart = true};
    writer->batch.first_id = store_last_id(store) + 1;
    writer->last_source_id = db_value(&store->db, "SELECT max(id) FROM process");
    writer_close_block(writer);
    return store_end(store, "read", error);
}

void writer_deinit(struct writer *writer)
{
    writer_close_block(writer);
    for (struct source *source = writer->sources; source; source = source->hh.next)
        free(source->fragment);
    HASH_FREE_ALL(writer->sources);
}

void writer_close_block(struct writer *writer)
{
    HASH_FREE_ALL(writer->interned[HOME_SUBJECT]);
    HASH_FREE_ALL(writer->interned[HOME_SCOPE]);
    free(TAKE(writer->scratch));
    free(TAKE(writer->batch.rows));
    writer->scratch_capacity = writer->batch.rows_capacity = 0;
    writer->batch.block = writer->batch.first_id;
    writer->block_bytes = 0;
    writer->block_opened_ns = monotonic_ns();
}

/* Blocks are what retention removes, so they stay small beside its limits. */
static bool block_is_old(const struct writer *writer)
{
    int64_t max_age_us = writer->store->limits.max_age_us ?: INT64_MAX;
    int64_t age_ns = monotonic_ns() - writer->block_opened_ns;
    return age_ns > BLOCK_MAX_NS || age_ns / NS_PER_US > max_age_us / 16;
}

bool writer_is_full(const struct writer *writer)
{
    const struct batch *batch = &writer->batch;
    return batch->first_id + (int64_t)batch->n_rows - batch->block >= BLOCK_EVENTS ||
           writer->block_bytes >= store_reserve_bytes(writer->store->limits.max_size_bytes) / 24;
}

static void touch(struct writer *writer, struct source *source, int64_t bytes)
{
    if (!source->touched) {
        if (!writer->batch.sources && block_is_old(writer))
            writer_close_block(writer);
        source->touched = true;
        source->next_touched = writer->batch.sources;
        writer->batch.sources = source;
    }
    source->added.bytes += bytes;
    writer->batch.bytes += bytes;
    writer->block_bytes += bytes;
}

void writer_set_state(struct writer *writer, struct source *source, enum process_state state)
{
    source->state = state;
    source->described = false;
    touch(writer, source, PROCESS_BYTES);
}

size_t writer_description_bytes(const struct event_view *description)
{
    return PROCESS_BYTES + fragment_size(description, field_sets.home[HOME_PROCESS]) +
           fragment_size(description, FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_RUN_NAME));
}

int writer_set_description(struct writer *writer, struct source *source,
                           const struct event_view *description)
{
    size_t size = fragment_size(description, field_sets.home[HOME_PROCESS]);
    uint8_t *fragment = malloc(size);
    if (!fragment)
        return -ENOMEM;
    fragment_write(fragment, description, field_sets.home[HOME_PROCESS]);
    free(source->fragment);
    source->fragment = fragment;
    source->described = false;
    touch(writer, source, (int64_t)size);
    return 0;
}

static int describe(struct writer *writer, struct source *source, struct event_view *description)
{
    struct event_view earlier = {0};
    fragment_read(source->fragment, &earlier, ALL_FIELDS);
    FOR_EACH_FIELD(id, earlier.present & IDENTITY_FIELDS)
        description->values[id] = earlier.values[id];
    description->present |= earlier.present & IDENTITY_FIELDS;
    return writer_set_description(writer, source, description);
}

static int load_source(struct writer *writer, struct source *source, struct error *error)
{
    struct db *db = &writer->store->db;
    sqlite3_stmt *row =
        db_select(db, "SELECT id, next_seq FROM process WHERE uid = ? AND producer = ?",
                  source->key.uid, source->key.producer);
    bool known = db_next(db, row);
    source->id = known ? db_number(row, 0) : ++writer->last_source_id;
    source->next_seq = source->committed_seq = known ? (uint64_t)db_number(row, 1) : 1;
    source->added = NO_PART;
    return store_end(writer->store, "read", error);
}

int writer_hold(struct writer *writer, const struct event_view *description, int64_t started_us,
                uint64_t acked_seq, struct source **held, struct error *error)
{
    struct source_key key = {event_number(description, FIELD_UID),
                             event_number(description, FIELD_PRODUCER)};
    AUTO(free) struct source *fresh = NULL;
    struct source *source;
    HASH_FIND(hh, writer->sources, &key, sizeof key, source);
    if (!source) {
        source = fresh = calloc(1, sizeof *fresh);
        if (!fresh)
            return fail_memory(error);
        *fresh = (struct source){.key = key, .started_us = started_us};
        int r = load_source(writer, fresh, error);
        if (r < 0)
            return r;
    }
    if (writer_set_description(writer, source, description) < 0)
        return fail_memory(error);
    if (TAKE(fresh))
        HASH_ADD(hh, writer->sources, key, sizeof key, source);

    source->next_seq = MAX(source->next_seq, acked_seq);
    source->holders++;
    writer_set_state(writer, source, PROCESS_RUNNING);
    *held = source;
    return 0;
}

static void note_end(struct source *source, const struct event_view *goodbye)
{
    source->ended_us = event_number(goodbye, FIELD_TIME);
    if (event_has(goodbye, FIELD_EXIT_STATUS))
        source->exit_status_plus_one = event_number(goodbye, FIELD_EXIT_STATUS) + 1;
}

void writer_release(struct writer *writer, struct source *source, enum process_state state)
{
    if (--source->holders == 0)
        writer_set_state(writer, source, state);
}

static bool make_scratch(struct writer *writer, size_t size)
{
    if (size <= writer->scratch_capacity)
        return true;
    free(writer->scratch);
    size = MAX(size, SCRATCH_KEPT_BYTES);
    writer->scratch = malloc(size);
    writer->scratch_capacity = writer->scratch ? size : 0;
    return writer->scratch;
}

static struct interned *intern(struct writer *writer, struct source *source,
                               const struct event_view *event, enum field_home home)
{
    size_t size = sizeof source->id + fragment_size(event, field_sets.home[home]);
    if (!make_scratch(writer, size))
        return NULL;
    uint8_t *key = writer->scratch;
    fragment_write(mempcpy(key, &source->id, sizeof source->id), event, field_sets.home[home]);

    struct interned *entry;
    HASH_FIND(hh, writer->interned[home], key, size, entry);
    if (entry)
        return entry;

    entry = malloc(sizeof *entry + size);
    if (!entry)
        return NULL;
    *entry = (struct interned){.home = home};
    memcpy(entry->key, key, size);
    HASH_ADD_KEYPTR(hh, writer->interned[home], entry->key, size, entry);
    touch(writer, source, (int64_t)size);

    /* The store charges a registry to its user once, however many parts refer to it. */
    if (home == HOME_SUBJECT && event_has(event, FIELD_REGISTRY))
        source->added.bytes -= (int64_t)event->values[FIELD_REGISTRY].length;
    return entry;
}

static void touch_interned(struct batch *batch, struct interned *entry,
                           const struct event_view *event)
{
    if (entry->touched)
        return;
    if (!entry->id) {
        entry->id = batch->first_id + (int64_t)batch->n_rows;
        entry->first_seq = event_number(event, FIELD_SEQ);
        entry->first_us = event_number(event, FIELD_TIME);
    }
    entry->touched = true;
    entry->next_touched = NULL;
    *(batch->interned ? &batch->last_interned->next_touched : &batch->interned) = entry;
    batch->last_interned = entry;
}

static bool make_row(struct batch *batch)
{
    if (batch->n_rows < batch->rows_capacity)
        return true;
    size_t capacity = MAX(2 * batch->rows_capacity, 64);
    struct event_row *rows = reallocarray(batch->rows, capacity, sizeof *rows);
    if (!rows)
        return false;
    batch->rows = rows;
    batch->rows_capacity = capacity;
    return true;
}

int writer_append(struct writer *writer, struct source *source, const struct event_view *event)
{
    struct batch *batch = &writer->batch;
    touch(writer, source, EVENT_BYTES);
    struct interned *subject = make_row(batch) ? intern(writer, source, event, HOME_SUBJECT) : NULL;
    struct interned *scope = subject ? intern(writer, source, event, HOME_SCOPE) : NULL;
    if (!scope)
        return -ENOMEM;
    touch_interned(batch, subject, event);
    touch_interned(batch, scope, event);
    tally_add(&subject->added, event_tally(event));

    int64_t id = batch->first_id + (int64_t)batch->n_rows;
    int64_t time_us = event_number(event, FIELD_TIME);
    struct event_row *row = &batch->rows[batch->n_rows++];
    *row = (struct event_row){{id - subject->id, id - scope->id,
                               event_number(event, FIELD_SEQ) - subject->first_seq,
                               time_us - subject->first_us}};
    FOR_EACH_FIELD(field, field_sets.measures[event_number(event, FIELD_KIND)])
        row->columns[ROW_MEASURES + fields[field].measure.slot - 1] = event_number(event, field);

    struct part *part = &source->added;
    part->last_id = id;
    part->events++;
    part->dropped = saturating_add(part->dropped, event_number(event, FIELD_DROPPED));
    part->min_us = MIN(part->min_us, time_us);
    part->max_us = MAX(part->max_us, time_us);
    source->last_time_us = time_us;
    return 0;
}

int writer_skip_to(struct writer *writer, struct source *source, uint64_t seq)
{
    if (seq <= source->next_seq)
        return 0;
    struct event_view loss = {0};
    event_set_number(&loss, FIELD_KIND, KIND_LOSS);
    event_set_number(&loss, FIELD_SEQ, (int64_t)source->next_seq);
    event_set_number(&loss, FIELD_TIME, source->last_time_us ?: realtime_us());
    event_set_number(&loss, FIELD_DROPPED, (int64_t)(seq - source->next_seq));
    int r = writer_append(writer, source, &loss);
    if (r == 0)
        source->next_seq = seq;
    return r;
}

/* Only a summary or a registry can be large enough to take a small store past its limit. */
static bool is_too_large(const struct writer *writer, const struct event_view *event)
{
    return (event->present & field_sets.json) &&
           (int64_t)fragment_size(event, field_sets.home[HOME_SUBJECT]) >
               store_reserve_bytes(writer->store->limits.max_size_bytes) / 4;
}

static int add(struct writer *writer, struct source *source, const struct event_view *event)
{
    uint64_t seq = (uint64_t)event_number(event, FIELD_SEQ);
    if (seq < source->next_seq)
        return 0;
    if (is_too_large(writer, event))
        return writer_skip_to(writer, source, seq + 1);
    int r = writer_append(writer, source, event);
    if (r == 0)
        source->next_seq = seq + 1;
    return r;
}

int writer_take(struct writer *writer, struct source *source, enum decoded decoded,
                const struct decoder *decoder, struct event_view *event)
{
    switch (decoded) {
    case DECODED_EVENT:
        return add(writer, source, event);
    case DECODED_SKIP:
        return writer_skip_to(writer, source, decoder->seq);
    case DECODED_PROCESS:
        return describe(writer, source, event);
    case DECODED_GOODBYE:
        note_end(source, event);
        return 0;
    default:
        return 0;
    }
}

static void settle_source(struct writer *writer, struct source *source)
{
    source->touched = false;
    source->described = true;
    source->committed_seq = source->next_seq;
    source->added = NO_PART;
    if (source->holders == 0) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds at least this one
        HASH_DEL(writer->sources, source);
        free(source->fragment);
        free(source);
    }
}

int writer_commit(struct writer *writer, struct error *error)
{
    struct batch *batch = &writer->batch;
    int r = batch_store(batch, writer->store, error);
    if (r < 0)
        return r;

    for (struct interned *entry = TAKE(batch->interned); entry; entry = entry->next_touched) {
        entry->touched = false;
        entry->stored = true;
        entry->added = (struct tally){0};
    }
    for (struct source *source = TAKE(batch->sources), *next; source; source = next) {
        next = source->next_touched;
        settle_source(writer, source);
    }
    batch->first_id += (int64_t)batch->n_rows;
    batch->n_rows = 0;
    batch->bytes = 0;
    batch->after_restart = false;
    if (writer_is_full(writer))
        writer_close_block(writer);
    return 0;
}

void writer_start_over(struct writer *writer)
{
    for (enum field_home home = 0; home < HOME_EVENT; home++)
        for (struct interned *entry = writer->interned[home]; entry; entry = entry->hh.next)
            entry->stored = false;
    for (struct source *source = writer->sources; source; source = source->hh.next)
        writer_set_state(writer, source, source->state);
}
