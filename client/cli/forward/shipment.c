#include "client/cli/forward/shipment.h"

#include <string.h>

#include "client/cli/common/table.h"

enum {
    PROCESSES_MAX = 16384,
};

#define PROGRAM "xlact forward"

void shipment_deinit(struct shipment *shipment)
{
    HASH_FREE_ALL(shipment->processes);
    shipment->latest = NULL;
}

void shipment_start(struct shipment *shipment)
{
    const struct place *place = &shipment->checkpoint->place;
    shipment_deinit(shipment);
    shipment->rows = shipment->events = shipment->rejected = 0;
    shipment->cursor = place->cursor;
    shipment->passed = place->passed;
    shipment->mark_id = place->mark_id;
    shipment->mark = place->mark;
    shipment->has_gap = false;
}

bool shipment_is_full(const struct shipment *shipment)
{
    return HASH_COUNT(shipment->processes) >= PROCESSES_MAX ||
           (shipment->max_rows && shipment->rows >= shipment->max_rows) ||
           shipment->destination->is_full(shipment->destination);
}

static struct known_process *find(struct shipment *shipment, struct process_key key)
{
    struct known_process *found = shipment->latest;
    if (!found || found->key.uid != key.uid || found->key.producer != key.producer)
        HASH_FIND(hh, shipment->processes, &key, sizeof key, found);
    return shipment->latest = found;
}

static struct known_process *include(struct shipment *shipment, const struct known_process *known)
{
    struct known_process *copy = table_allocate(sizeof *copy);
    *copy = *known;
    HASH_ADD(hh, shipment->processes, key, sizeof copy->key, copy);
    return shipment->latest = copy;
}

static void add_row(struct shipment *shipment, struct known_process *known, bool ended, bool always)
{
    struct event_view process;
    AUTO(json_decref) json_t *row = checkpoint_recall(shipment->checkpoint, known->id, &process);
    if (!row)
        return;
    event_set_number(&process, FIELD_STATE, ended ? known->state : PROCESS_RUNNING);
    if (!ended)
        process.present &= ~FIELD_BIT(FIELD_EXIT_STATUS);

    int64_t digest = ended ? known->digest : process_digest(&process);
    int64_t missing = process_missing(known);
    if (!always && digest == known->sent_digest && missing == known->sent_missing)
        return;
    event_set_number(&process, FIELD_EVICTED, missing);
    shipment->destination->add_process(shipment->destination, &process);
    shipment->rows++;
    known->sent_digest = digest;
    known->sent_missing = missing;
}

/* Retention took it just as its event was read. */
static void describe_stranger(struct checkpoint *checkpoint, const struct event_view *event)
{
    struct event_view process = *event;
    process.present &= field_sets.home[HOME_PROCESS] | FIELD_BIT(FIELD_TIME);
    event_set_number(&process, FIELD_STATE, PROCESS_RUNNING);
    event_set_number(&process, FIELD_DURATION_US, 0);
    event_set_number(&process, FIELD_DROPPED, 0);
    checkpoint_describe(checkpoint, &process, false, false);
}

bool shipment_knows(struct shipment *shipment, const struct event_view *event)
{
    struct process_key key = process_key_of(event);
    return find(shipment, key) ||
           checkpoint_find(shipment->checkpoint, key, &(struct known_process){0});
}

static struct known_process *process_of(struct shipment *shipment, const struct event_view *event)
{
    struct process_key key = process_key_of(event);
    if (find(shipment, key))
        return shipment->latest;
    struct known_process known;
    if (!checkpoint_find(shipment->checkpoint, key, &known)) {
        describe_stranger(shipment->checkpoint, event);
        checkpoint_find(shipment->checkpoint, key, &known);
    }
    known.key = key;
    return include(shipment, &known);
}

/* Returns whether it comes after a hole. An import may bring a process's events in any order. */
static bool count(struct known_process *known, const struct event_view *event)
{
    int64_t seq = event_number(event, FIELD_SEQ);
    known->forwarded++;
    if (seq > (int64_t)SEQ_MAX)
        return false;
    if (seq < known->next_seq) {
        known->skipped -= known->skipped > 0;
        return false;
    }
    int64_t skipped = seq - known->next_seq;
    known->skipped += skipped;
    known->next_seq = saturating_add(seq, event_number(event, FIELD_DROPPED) ?: 1);
    return skipped > 0;
}

int64_t shipment_mark_of(const struct event_view *event)
{
    return event_number(event, FIELD_PRODUCER) ^ event_number(event, FIELD_SEQ) ^
           event_number(event, FIELD_TIME);
}

void shipment_add_event(struct shipment *shipment, const struct event_view *event)
{
    unsigned n_processes = HASH_COUNT(shipment->processes);
    struct known_process *known = process_of(shipment, event);
    shipment->cursor = shipment->mark_id = event_number(event, FIELD_ID);
    shipment->mark = shipment_mark_of(event);
    shipment->passed++;
    if (shipment->cursor <= shipment->checkpoint->place.replay_id &&
        event_number(event, FIELD_SEQ) < known->next_seq)
        return;

    /* It has come back, so its row is to be asked for again. */
    known->held |= known->state != PROCESS_RUNNING && known->sent_digest == known->digest;
    bool refused = shipment->cursor == shipment->refused_id;
    known->blamed += refused;
    shipment->rejected += refused;
    if (count(known, event) || refused || HASH_COUNT(shipment->processes) > n_processes)
        add_row(shipment, known, false, false);
    int64_t start_seq = lineage_follow(&known->lineage, event);
    if (refused)
        return;
    shipment->destination->add_event(shipment->destination, event, start_seq);
    shipment->rows++;
    shipment->events++;
    shipment->last_event_id = shipment->cursor;
}

void shipment_add_process(struct shipment *shipment, const struct known_process *known,
                          bool refresh)
{
    struct known_process *own = find(shipment, known->key);
    struct known_process copy = own ? *own : *known;
    copy.digest = known->digest;
    copy.state = known->state;
    copy.evicted = known->evicted;
    bool ended = known->state != PROCESS_RUNNING && !known->held && !copy.held;
    int64_t rows = shipment->rows;
    add_row(shipment, &copy, ended, refresh && !ended);
    if (own)
        *own = copy;
    else if (shipment->rows > rows)
        include(shipment, &copy);
}

/* As the daemon does, if it has ever said. */
static void name_host(struct checkpoint *checkpoint, char host[static NAME_BUFFER_BYTES])
{
    int64_t newest = db_value(&checkpoint->db, "SELECT max(id) FROM process");
    struct event_view process = {0};
    AUTO(json_decref) json_t *row = newest ? checkpoint_recall(checkpoint, newest, &process) : NULL;
    if (event_has(&process, FIELD_HOST))
        snprintf(host, NAME_BUFFER_BYTES, "%s", event_text(&process, FIELD_HOST));
    else
        gethostname(host, NAME_BUFFER_BYTES - 1);
}

void shipment_add_gap(struct shipment *shipment)
{
    const struct place *place = &shipment->checkpoint->place;
    char host[NAME_BUFFER_BYTES] = "";
    name_host(shipment->checkpoint, host);
    struct event_view process = {0};
    event_set_number(&process, FIELD_UID, geteuid());
    event_set_number(&process, FIELD_PRODUCER, place->gap_producer);
    event_set_text(&process, FIELD_HOST, host, strlen(host));
    event_set_text(&process, FIELD_PROGRAM, PROGRAM, strlen(PROGRAM));
    event_set_number(&process, FIELD_TIME, place->gap_us);
    event_set_number(&process, FIELD_DROPPED, place->gap_size);

    struct event_view loss = process;
    event_set_number(&loss, FIELD_KIND, KIND_LOSS);
    event_set_number(&loss, FIELD_SEQ, 1);
    shipment->destination->add_event(shipment->destination, &loss, 0);

    event_set_number(&process, FIELD_STATE, PROCESS_COMPLETE);
    event_set_number(&process, FIELD_DURATION_US, 0);
    event_set_number(&process, FIELD_EVICTED, 0);
    shipment->destination->add_process(shipment->destination, &process);
    shipment->rows += 2;
    shipment->has_gap = true;
}

bool shipment_shrink(struct shipment *shipment)
{
    /* An event may bring the row of its process. */
    bool least = shipment->max_rows == 1;
    bool refuses = least && shipment->events == 1;
    if (refuses)
        shipment->refused_id = shipment->last_event_id;
    shipment->max_rows = MAX(MIN(shipment->rows, shipment->max_rows ?: INT64_MAX) / 2, 1);
    shipment_start(shipment);
    return !least || refuses;
}

int shipment_commit(struct shipment *shipment, struct error *error)
{
    struct checkpoint *checkpoint = shipment->checkpoint;
    struct place place = checkpoint->place;
    if (shipment->rows == 0 && shipment->cursor == place.cursor)
        return checkpoint_end(checkpoint, 0, error);
    place.cursor = shipment->cursor;
    place.passed = shipment->passed;
    place.mark_id = shipment->mark_id;
    place.mark = shipment->mark;
    place.rejected += shipment->rejected + shipment->destination->rejected;
    place.gap_size = shipment->has_gap ? 0 : place.gap_size;

    checkpoint_begin(checkpoint);
    for (const struct known_process *each = shipment->processes; each; each = each->hh.next)
        checkpoint_save_sent(checkpoint, each);
    checkpoint_save_place(checkpoint, &place);
    int r = checkpoint_end(checkpoint, 0, error);
    if (r == 0) {
        checkpoint->place = place;
        shipment->destination->rejected = 0;
        shipment->refused_id = shipment->refused_id > place.cursor ? shipment->refused_id : 0;
        if (shipment->max_rows && shipment->rows >= shipment->max_rows)
            shipment->max_rows += shipment->max_rows / 4 + 1;
    }
    shipment_start(shipment);
    return r;
}
