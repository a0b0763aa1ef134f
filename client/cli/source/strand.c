#include "client/cli/source/strand.h"

#include "client/cli/common/table.h"
#include "client/cli/source/source.h"
#include "storage/fragment.h"
#include "storage/spooled.h"

enum {
    FIRST_BATCH_BYTES = 4 << 10, /* many strands may be asked for one row each */
    BATCH_MAX_BYTES = 512 << 10,
    WHOLE_MAX_BYTES = 64 << 20,
    ATTEMPTS = 50, /* in a row, with nothing to show */
};

#define STEP_NS (10 * NS_PER_MS)

/* In a batch, before each row's fragment. */
struct entry_header {
    size_t size;
    struct tally tally;
};

struct strand {
    struct sink sink;
    const struct neighbours *neighbours;
    struct host_tag tag;
    bool is_spool, is_open, abandoned;
    struct strand *spool;
    struct store store;
    struct beat beat; /* as it was at first */

    Wire__Query query;
    struct scan *scan;
    bool is_resumable, resumes, ended, has_cursor;
    Wire__Cursor cursor;
    int64_t end_id;           /* as the store was at first, since its writer may be the quicker */
    int64_t n_taken, last_id; /* of the rows that are vouched for */

    uint8_t *batch;
    size_t used, filled, capacity, wanted_bytes;
    struct event_view event;
    struct row head;
};

static bool is_superfluous(const struct strand *strand, const struct event_view *event)
{
    struct store *spool = strand->spool && strand->spool->is_open ? &strand->spool->store : NULL;
    if (strand->query.processes)
        return spool && spooled_has(spool, event);
    if (strand->resumes)
        return spool && spooled_has_event(spool, event);
    return strand->query.reverse && strand->n_taken > 0 &&
           event_number(event, FIELD_ID) >= strand->last_id;
}

static bool keep_row(struct sink *sink, const struct row *row)
{
    struct strand *strand = (struct strand *)sink;
    if (is_superfluous(strand, row->event))
        return true;
    struct entry_header header = {sizeof header + fragment_size(row->event, ALL_FIELDS),
                                  row->tally};
    while (strand->filled + header.size > strand->capacity)
        strand->batch = table_grow(strand->batch, &strand->capacity, 1);
    fragment_write(mempcpy(strand->batch + strand->filled, &header, sizeof header), row->event,
                   ALL_FIELDS);
    strand->filled += header.size;
    return strand->filled < strand->wanted_bytes;
}

struct strand *strand_new(const struct neighbours *neighbours, const struct host_tag *tag,
                          bool is_spool)
{
    struct strand *strand = table_allocate(sizeof *strand);
    *strand = (struct strand){{keep_row, source_say_notice}, neighbours, *tag, is_spool};
    strand->beat = files_last_beat(neighbours_store(neighbours, tag).text);
    return strand;
}

void strand_set_spool(struct strand *strand, struct strand *spool)
{
    strand->spool = spool;
}

static void let_go(struct strand *strand)
{
    scan_free(TAKE(strand->scan));
    if (strand->is_open)
        store_close(&strand->store);
    strand->is_open = false;
}

void strand_close(struct strand *strand)
{
    if (!strand->is_spool && (strand->ended || strand->is_resumable || !strand->scan))
        let_go(strand);
}

void strand_free(struct strand *strand)
{
    if (!strand)
        return;
    let_go(strand);
    free(strand->batch);
    free(strand);
}

/* -EAGAIN takes the place of any result that came of reading while the store changed. */
static int vouch(struct store *store, int r, struct error *error)
{
    if (!store->afar || afar_is_sound(store->afar))
        return r;
    return fail(error, -EAGAIN, "%s changes too quickly to be read from here; ask on its own host",
                store->path.text);
}

static int open_spool(struct strand *strand, const char *path, struct error *error)
{
    struct store kept;
    bool has_store = store_open_afar(&kept, path, error) == 0;
    int r = spooled_open(&strand->store, strand->neighbours, &strand->tag, has_store ? &kept : NULL,
                         error);
    r = vouch(&kept, r, error);
    store_close(&kept);
    return r;
}

static int open_store(struct strand *strand, struct error *error)
{
    if (strand->is_open)
        return 0;
    strand->is_open = true;
    struct path path = neighbours_store(strand->neighbours, &strand->tag);
    int r = strand->is_spool ? open_spool(strand, path.text, error)
                             : store_open_afar(&strand->store, path.text, error);
    strand->store.abandoned = strand->abandoned;
    if (r < 0) {
        r = vouch(&strand->store, r, error);
        let_go(strand);
    }
    return r;
}

void strand_check_life(struct strand *strand)
{
    if (strand->is_spool || strand->abandoned)
        return;

    /* A failure comes again with the query, where it is handled. */
    struct error ignored;
    bool may_be_running =
        open_store(strand, &ignored) < 0 || catalog_has_running(&strand->store, &ignored) != 0;
    struct path path = neighbours_store(strand->neighbours, &strand->tag);
    strand->abandoned = may_be_running && !files_have_writer(path.text, strand->beat);

    /* It may have ended its processes and left, since the store was opened. */
    if (strand->abandoned)
        let_go(strand);
}

void strand_start(struct strand *strand, const Wire__Query *query, bool resumes)
{
    scan_free(TAKE(strand->scan));
    strand->query = *query;
    strand->is_resumable = !query->processes && !*query->count_by;
    strand->has_cursor &= resumes || !strand->is_resumable;
    strand->resumes = resumes;
    strand->ended = false;
    strand->n_taken = strand->end_id = 0;
    strand->used = strand->filled = 0;
    strand->wanted_bytes = strand->is_resumable ? FIRST_BATCH_BYTES : WHOLE_MAX_BYTES;
}

static int begin_scan(struct strand *strand, struct error *error)
{
    Wire__Query query = strand->query;
    query.after = strand->has_cursor && strand->is_resumable ? &strand->cursor : NULL;
    query.last = query.after || query.reverse ? NULL : query.last;
    return open_store(strand, error)
               ?: scan_new(&strand->store, &query, (struct viewer){geteuid(), true}, &strand->scan,
                           error);
}

/* Totals and processes have no place to go on from, so they come as one batch if they fit. */
static int read_batch(struct strand *strand, struct error *error)
{
    strand->used = strand->filled = 0;
    int r = strand->scan ? 0 : begin_scan(strand, error);
    int64_t end_id = r == 0 ? strand->end_id ?: store_last_id(&strand->store) : 0;
    for (bool more = r == 0; more;) {
        r = scan_step(strand->scan, &strand->sink, monotonic_ns() + STEP_NS, error);
        more = r == SCAN_MORE && !strand->is_resumable && strand->filled < strand->wanted_bytes;
    }
    r = strand->is_open ? vouch(&strand->store, r, error) : r;
    if (r < 0) {
        strand->filled = 0;
        return r;
    }
    strand->ended = r == SCAN_DONE;
    strand->end_id = end_id;
    Wire__Cursor cursor = WIRE__CURSOR__INIT;
    if (scan_cursor(strand->scan, &cursor)) {
        strand->cursor = cursor;
        strand->has_cursor = true;
        strand->ended |= cursor.id >= end_id;
    }
    if (strand->wanted_bytes < BATCH_MAX_BYTES)
        strand->wanted_bytes *= 2;
    return 0;
}

static int fill(struct strand *strand, struct error *error)
{
    for (int attempts = 0; strand->used == strand->filled && !strand->ended;) {
        int r = read_batch(strand, error);
        attempts = r < 0 ? attempts + 1 : strand->has_cursor ? 0 : attempts;

        /* It lacks the run, or is not made yet, or has been removed. */
        if (strand->n_taken == 0 && (r == -ESRCH || r == -ENODATA || r == -ENOENT))
            strand->ended = true;
        else if (r == -EAGAIN && attempts < ATTEMPTS &&
                 (strand->is_resumable || strand->n_taken == 0))
            let_go(strand);
        else if (r < 0)
            return r;
    }
    return strand->used < strand->filled;
}

int strand_advance(struct strand *strand, struct error *error)
{
    int r = fill(strand, error);
    if (r <= 0)
        return r;
    struct entry_header header;
    const uint8_t *entry = strand->batch + strand->used;
    memcpy(&header, entry, sizeof header);
    fragment_read(entry + sizeof header, &strand->event, ALL_FIELDS);
    strand->used += header.size;
    strand->n_taken++;
    strand->last_id = event_number(&strand->event, FIELD_ID);
    strand->head = (struct row){&strand->event, ALL_FIELDS, header.tally};
    return 1;
}

const struct row *strand_head(const struct strand *strand)
{
    return &strand->head;
}
