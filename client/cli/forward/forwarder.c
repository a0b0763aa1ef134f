#include "client/cli/forward/forwarder.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/journal.h"
#include "base/units.h"
#include "client/cli/forward/census.h"
#include "client/cli/source/delivery.h"
#include "client/cli/source/source.h"

void forwarder_init(struct forwarder *forwarder)
{
    *forwarder = (struct forwarder){REMOTE_INIT, .note = {.fd = -1, .problem = ""}};
}

void forwarder_deinit(struct forwarder *forwarder)
{
    shipment_deinit(&forwarder->shipment);
    close_at(&forwarder->note.fd);
    checkpoint_close(&forwarder->checkpoint);
    remote_deinit(&forwarder->remote);
    destination_free_at(&forwarder->destination);
}

/* A store keeps its path when it is replaced, and a personal daemon's socket may move. */
static int open_checkpoint(struct forwarder *forwarder, struct error *error)
{
    const char *name = forwarder->destination->name, *store = forwarder->horizon.store_path.text;
    uint64_t tag = XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(store, strlen(store)));
    struct path directory, path;
    int r = lag_directory(&directory) ?: dirs_make_private(directory.text)
                ?: path_format(&path, "%s/%016" PRIx64 ".db", directory.text, tag)
                       ?: path_format(&forwarder->note.path, "%s/%016" PRIx64 ".json",
                                      directory.text, tag);
    if (r < 0)
        return fail(error, r,
                    "cannot keep the forwarder's place in %s: %s; set XLACT_FORWARD_STATE to a "
                    "directory of yours",
                    directory.text, r == -EPERM ? "others can write to it" : strerror(-r));
    forwarder->note.destination = name;
    forwarder->note.store_path = store;
    forwarder->shipment.checkpoint = &forwarder->checkpoint;
    forwarder->shipment.destination = forwarder->destination;
    r = checkpoint_open(&forwarder->checkpoint, path.text, error);
    shipment_start(&forwarder->shipment);
    if (r == -EBUSY)
        return fail(error, r, "another forwarder is sending this store to %s", name);
    return r;
}

static int leave_note(struct forwarder *forwarder, int failure, struct error *error)
{
    forwarder->note.problem = failure == 0               ? ""
                              : failure == -EACCES       ? "its credentials are refused"
                              : failure == -EKEYREJECTED ? "TLS cannot be verified"
                              : failure == -ENXIO        ? "nothing at that address takes events"
                              : failure == -ECONNABORTED ? "the far end cannot be reached"
                                                         : "the far end is failing";
    return lag_write_note(&forwarder->note, &forwarder->checkpoint.place, error);
}

static int try_to_send(struct forwarder *forwarder, struct error *error)
{
    pace_begin_attempt(&forwarder->pace);
    int r = forwarder->destination->send(forwarder->destination, error);
    pace_end_attempt();
    return r;
}

static int send_until_taken(struct forwarder *forwarder, struct error *error)
{
    struct destination *destination = forwarder->destination;
    for (int r; (r = try_to_send(forwarder, error)) < 0;) {
        if (r == -EMSGSIZE && !forwarder->shipment.max_rows)
            journal_say(LOG_WARNING, "%s; sending smaller batches", error->text);
        if (r == -EMSGSIZE)
            return shipment_shrink(&forwarder->shipment) ? r : -EREMOTEIO;
        leave_note(forwarder, r, &(struct error){""});
        /* Settings are read at the start, and OTLP forbids the same request again. */
        if (r != -EACCES && r != -ENXIO)
            r = pace_back_off(&forwarder->pace, r, destination->retry_after_s, error);
        forwarder->given_up = r < 0;
        if (r < 0)
            return r;

        /* Retention goes on in an outage. A process that has been seen can be named in a gap. */
        census_take(&forwarder->checkpoint, &forwarder->remote, CENSUS_LATE, &(struct error){""});
    }
    forwarder->greeted = true;
    pace_succeed(&forwarder->pace);
    return 0;
}

static int flush(struct forwarder *forwarder, struct error *error)
{
    struct shipment *shipment = &forwarder->shipment;
    /* The daemon need not hold the rest of an answer meanwhile. */
    close_at(&forwarder->remote.fd);
    forwarder->filled |= shipment_is_full(shipment);
    int r = checkpoint_end(&forwarder->checkpoint, 0, error);
    forwarder->given_up = r < 0;
    if (r == 0 && (shipment->rows > 0 || !forwarder->greeted))
        r = send_until_taken(forwarder, error);
    r = r ?: shipment_commit(shipment, error) ?: leave_note(forwarder, 0, error);
    return r ?: pace_is_stopping() ? fail(error, -EINTR, "stopped") : 0;
}

struct reader {
    struct consumer consumer;
    struct forwarder *forwarder;
    bool more, saw_eviction, mark_differs;
    int64_t stranger_id; /* the last event whose process had begun after the census */
};

static void take_notice(struct sink *sink, const char *message)
{
    ((struct reader *)sink)->saw_eviction = true;
}

static int read_after(struct reader *reader, bool (*take)(struct sink *, const struct row *),
                      int64_t id, int64_t count, struct error *error)
{
    Wire__Cursor after = WIRE__CURSOR__INIT;
    Wire__Limit limit = WIRE__LIMIT__INIT;
    Wire__Query query = WIRE__QUERY__INIT;
    after.store = reader->forwarder->horizon.store;
    after.id = id;
    limit.count = count;
    query.after = &after;
    query.last = &limit;
    reader->consumer = (struct consumer){{take, take_notice}};
    return source_ask_daemon(&reader->forwarder->remote, &query, &reader->consumer, error);
}

/* A gap is in the checkpoint before it is sent, so that a repeat of it is the same event. */
static int note_gap(struct forwarder *forwarder, struct place place, int64_t size, unsigned mode,
                    struct error *error)
{
    struct checkpoint *checkpoint = &forwarder->checkpoint;
    const int64_t identity[] = {checkpoint->place.store, place.missing};
    place.gap_producer = (int64_t)XXH3_64bits(identity, sizeof identity) ?: 1;
    place.gap_size = size;
    place.gap_us = realtime_us();
    place.missing += size;

    int r = census_take(checkpoint, &forwarder->remote, CENSUS_SWEEP | mode, error);
    place.looked_us = checkpoint->place.looked_us;
    place.swept_us = checkpoint->place.swept_us;
    checkpoint_begin(checkpoint);
    if (size > 0)
        checkpoint_explain_gap(checkpoint, size);
    checkpoint_save_place(checkpoint, &place);
    r = checkpoint_end(checkpoint, r, error);
    if (r < 0)
        return r;
    checkpoint->place = place;
    shipment_start(&forwarder->shipment);
    if (size == 0)
        return 0;
    journal_say(LOG_WARNING, "%s event%s left the store before %s forwarded", say_count(size).text,
                plural(size), size == 1 ? "it was" : "they were");
    shipment_add_gap(&forwarder->shipment);
    return 0;
}

static bool check_mark(struct sink *sink, const struct row *row)
{
    struct reader *reader = (struct reader *)sink;
    const struct place *place = &reader->forwarder->checkpoint.place;
    reader->mark_differs = event_number(row->event, FIELD_ID) == place->mark_id &&
                           shipment_mark_of(row->event) != place->mark;
    return true;
}

/* A power cut, or a restored backup, leaves a store that gives the same ids to other events. */
static int has_gone_back(struct forwarder *forwarder, struct error *error)
{
    const struct place *place = &forwarder->checkpoint.place;
    struct reader reader = {.forwarder = forwarder};
    if (forwarder->horizon.last_id < place->cursor)
        return true;
    int r = place->mark_id ? read_after(&reader, check_mark, place->mark_id - 1, 1, error) : 0;
    return r ?: reader.mark_differs;
}

/* Starts from the first event again, if the place does not hold in the store as it now is. */
static int find_place(struct forwarder *forwarder, struct error *error)
{
    const struct horizon *horizon = &forwarder->horizon;
    struct place place = forwarder->checkpoint.place;
    bool same_store = (uint64_t)place.store == horizon->store;
    int r =
        !same_store || place.all_users != horizon->all_users ? 1 : has_gone_back(forwarder, error);
    if (r <= 0)
        return r;
    if (place.store)
        journal_say(LOG_NOTICE, same_store ? "the store is not as it was; reading it again"
                                           : "the daemon has a new store; forwarding that");

    int64_t lost = same_store ? 0 : MAX(place.total - place.passed, 0);
    place.replay_id = same_store ? MAX(place.cursor, place.replay_id) : 0;
    place.passed = same_store ? horizon->evicted : 0;
    place.caught_up_us = place.caught_up_us ?: realtime_us();
    place.cursor = place.mark_id = place.total = 0;
    place.store = (int64_t)horizon->store;
    place.all_users = horizon->all_users;
    return note_gap(forwarder, place, lost, 0, error);
}

static bool take_event(struct sink *sink, const struct row *row)
{
    struct reader *reader = (struct reader *)sink;
    struct forwarder *forwarder = reader->forwarder;
    int64_t id = event_number(row->event, FIELD_ID);
    if (id > forwarder->horizon.last_id)
        return false;
    if (id != reader->stranger_id && !shipment_knows(&forwarder->shipment, row->event)) {
        reader->stranger_id = id;
        return false;
    }
    shipment_add_event(&forwarder->shipment, row->event);
    forwarder->events++;
    reader->more = shipment_is_full(&forwarder->shipment);
    return !reader->more;
}

static int send_events(struct forwarder *forwarder, struct error *error)
{
    struct shipment *shipment = &forwarder->shipment;
    const struct horizon *horizon = &forwarder->horizon;
    struct reader reader = {.forwarder = forwarder};
    int r = 0;
    while (r == 0 && shipment->cursor < horizon->last_id) {
        int64_t stranger_id = reader.stranger_id;
        reader.more = false;
        r = read_after(&reader, take_event, shipment->cursor, INT64_MAX, error);
        if (r == 0 && reader.more)
            r = flush(forwarder, error);
        else if (r == 0 && reader.stranger_id != stranger_id)
            r = census_take(&forwarder->checkpoint, &forwarder->remote, CENSUS_LATE, error);
        else if (r == 0)
            shipment->cursor = horizon->last_id;
    }
    if (r < 0 || (shipment->passed >= horizon->total && !reader.saw_eviction))
        return r;

    r = flush(forwarder, error);
    struct place place = forwarder->checkpoint.place;
    int64_t size = MAX(horizon->total - place.passed, 0);
    place.passed += size;
    return r ?: note_gap(forwarder, place, size, CENSUS_LATE, error);
}

static int send_processes(struct forwarder *forwarder, bool refresh, struct error *error)
{
    struct known_process known = {0};
    int r = 0;
    while (r == 0 && checkpoint_next_open(&forwarder->checkpoint, known.id, &known)) {
        shipment_add_process(&forwarder->shipment, &known, refresh);
        if (shipment_is_full(&forwarder->shipment))
            r = flush(forwarder, error);
    }
    return r;
}

/* After a pass that failed, or a crash, a batch or a gap may be waiting. */
static int resume(struct forwarder *forwarder, struct error *error)
{
    struct checkpoint *checkpoint = &forwarder->checkpoint;
    struct shipment *shipment = &forwarder->shipment;
    if (checkpoint->place.gap_size && !shipment->has_gap)
        shipment_add_gap(shipment);
    return shipment->rows > 0 || shipment->processes ? flush(forwarder, error) : 0;
}

static int choose_last_event(struct forwarder *forwarder, struct error *error)
{
    struct checkpoint *checkpoint = &forwarder->checkpoint;
    int r = census_take(checkpoint, &forwarder->remote, 0, error)
                ?: lag_ask_horizon(&forwarder->remote, &forwarder->horizon, error);
    if (r == 0 && forwarder->horizon.store != (uint64_t)checkpoint->place.store)
        return fail(error, -ESTALE, "the daemon has just begun a new store");
    if (r < 0 || checkpoint->place.total == forwarder->horizon.total)
        return r;
    checkpoint->place.total = forwarder->horizon.total;
    checkpoint_begin(checkpoint);
    checkpoint_save_place(checkpoint, &checkpoint->place);
    return checkpoint_end(checkpoint, 0, error) ?: leave_note(forwarder, 0, error);
}

int forwarder_pass(struct forwarder *forwarder, bool refresh, struct error *error)
{
    struct remote *remote = &forwarder->remote;
    struct checkpoint *checkpoint = &forwarder->checkpoint;
    int64_t began_us = realtime_us();
    forwarder->events = 0;
    forwarder->filled = remote->delivered = false;
    int r = delivery_make(remote, error) ?: lag_ask_horizon(remote, &forwarder->horizon, error);
    if (r == 0 && !checkpoint->db.handle)
        r = open_checkpoint(forwarder, error);
    r = r ?: resume(forwarder, error) ?: find_place(forwarder, error);
    r = r ?: choose_last_event(forwarder, error) ?: send_events(forwarder, error);
    r = r ?: send_processes(forwarder, refresh, error) ?: flush(forwarder, error);
    if (r < 0)
        return r;
    checkpoint->place.caught_up_us = began_us;
    return leave_note(forwarder, 0, error);
}

bool forwarder_holds_an_end(struct forwarder *forwarder)
{
    return db_value(&forwarder->checkpoint.db, "SELECT 1 FROM process WHERE open AND held");
}
