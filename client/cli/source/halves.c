#include "client/cli/source/halves.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "client/cli/common/table.h"
#include "proto/torchrun.h"

#define CLOCKS_APART_US (10 * US_PER_S)

struct half {
    UT_hash_handle hh;
    struct half_key {
        int64_t uid;
        char id[TORCHRUN_DATED_ID_BYTES];
    } key;
    json_t *ranks;
    int64_t start_us, end_us;
    struct half *earlier, *later; /* at most one */
};

void halves_deinit(struct halves *halves)
{
    for (struct half *half = halves->table; half; half = half->hh.next)
        json_decref(half->ranks);
    HASH_FREE_ALL(halves->table);
}

/* The run whose id is `minutes` on from this one. */
static struct half *find(const struct halves *halves, int64_t uid, const char *id, int minutes)
{
    struct half_key key = {uid};
    struct half *half = NULL;
    if (torchrun_shift_id(id, minutes, key.id))
        HASH_FIND(hh, halves->table, &key, sizeof key, half);
    return half;
}

void halves_note(struct halves *halves, const struct event_view *process)
{
    struct half_key key = {event_number(process, FIELD_UID)};
    if (!event_has(process, FIELD_RANK) ||
        !torchrun_shift_id(event_text(process, FIELD_RUN), 0, key.id))
        return;
    struct half *half = find(halves, key.uid, key.id, 0);
    if (!half) {
        half = table_allocate(sizeof *half);
        *half = (struct half){.key = key, json_object(), INT64_MAX, INT64_MIN};
        HASH_ADD(hh, halves->table, key, sizeof key, half);
    }
    int64_t rank = event_number(process, FIELD_RANK), start_us = event_number(process, FIELD_TIME);
    json_object_setn_new_nocheck(half->ranks, (const char *)&rank, sizeof rank, json_true());
    half->start_us = MIN(half->start_us, start_us);
    half->end_us =
        MAX(half->end_us, saturating_add(start_us, event_number(process, FIELD_DURATION_US)));
}

/* Another launch has the same ranks again, and cannot begin until this one has left its port. */
static bool are_one_launch(const struct half *earlier, const struct half *later)
{
    const char *rank;
    size_t size;
    json_t *value;
    json_object_keylen_foreach(
        later->ranks, rank, size,
        value) if (json_object_getn(earlier->ranks, rank, size)) return false;
    return later->start_us <= saturating_add(earlier->end_us, CLOCKS_APART_US);
}

void halves_join(struct halves *halves)
{
    for (struct half *half = halves->table; half; half = half->hh.next) {
        struct half *later = find(halves, half->key.uid, half->key.id, 1);
        if (!later || half->earlier || half->later || later->later || !are_one_launch(half, later))
            continue;
        half->later = later;
        later->earlier = half;
        halves->joined++;
    }
}

const struct event_view *halves_rename(const struct halves *halves, const struct event_view *event,
                                       struct event_view *copy)
{
    const struct half *half = halves->joined ? find(halves, event_number(event, FIELD_UID),
                                                    event_text(event, FIELD_RUN), 0)
                                             : NULL;
    if (!half || !half->earlier)
        return event;
    *copy = *event;
    event_set_text(copy, FIELD_RUN, half->earlier->key.id, strlen(half->earlier->key.id));
    return copy;
}

struct probe {
    struct consumer consumer;
    struct halves *halves;
    struct selection selection;
};

static int want(struct selection *selection, enum field_id field, const char *value,
                struct error *error)
{
    return selection_add(selection, field, WIRE__CONDITION__TEST__EQUAL, value, error);
}

static bool take_neighbour(struct sink *sink, const struct row *row)
{
    halves_note(((struct probe *)sink)->halves, row->event);
    return true;
}

int halves_seek(struct halves *halves, const char *id, source_asker *ask, void *context,
                struct error *error)
{
    struct probe probe = {{{take_neighbour, source_ignore_notice}}, halves};
    selection_init(&probe.selection);
    probe.selection.query.processes = true;
    char ids[3][TORCHRUN_DATED_ID_BYTES];
    int r = 0;
    for (int i = 0; r == 0 && i < 3; i++) {
        if (!torchrun_shift_id(id, i - 1, ids[i]))
            return 0;
        r = want(&probe.selection, FIELD_RUN, ids[i], error);
    }
    r = r ?: ask(context, &probe.selection.query, &probe.consumer, error);
    halves_join(halves);
    return r;
}

static bool take_first(struct sink *sink, const struct row *row)
{
    struct halves *halves = ((struct probe *)sink)->halves;
    halves->uid = event_number(row->event, FIELD_UID);
    snprintf(halves->uid_text, sizeof halves->uid_text, "%" PRId64, halves->uid);
    snprintf(halves->id.text, sizeof halves->id.text, "%s", event_text(row->event, FIELD_RUN));
    snprintf(halves->name.text, sizeof halves->name.text, "%s",
             event_text(row->event, FIELD_RUN_NAME));
    return false;
}

/* A command asks about one run several times, and by its id once it has that. */
static int identify(struct halves *halves, const Wire__Query *query, source_asker *ask,
                    void *context, struct error *error)
{
    if (strcmp(query->run, halves->asked.text) == 0 || strcmp(query->run, halves->id.text) == 0)
        return 0;
    struct probe probe = {{{take_first, source_ignore_notice}}, halves};
    selection_init_from(&probe.selection, query, FIELD_BIT(FIELD_UID));
    probe.selection.query.processes = true;
    probe.selection.query.run = query->run;
    *halves->id.text = '\0';
    int r = ask(context, &probe.selection.query, &probe.consumer, error)
                ?: halves_seek(halves, halves->id.text, ask, context, error);
    snprintf(halves->asked.text, sizeof halves->asked.text, "%s", r == 0 ? query->run : "");
    return r;
}

/* A condition can have several values, as --run cannot. */
static int spell_out_run(const struct halves *halves, struct selection *wide, struct error *error)
{
    const struct half *half = find(halves, halves->uid, halves->id.text, 0);
    if (!*wide->query.run || !half || !(half->earlier || half->later))
        return 0;
    bool by_id = strcmp(wide->query.run, halves->id.text) == 0;
    const char *name = *wide->query.run_name || by_id ? wide->query.run_name : halves->name.text;
    wide->query.run = wide->query.run_name = "";
    return want(wide, FIELD_RUN, halves->id.text, error)
               ?: want(wide, FIELD_UID, halves->uid_text, error)
               ?: *name ? want(wide, FIELD_RUN_NAME, name, error) : 0;
}

static bool wants_run(const Wire__Query *query, const struct half *half)
{
    for (size_t i = 0; i < query->n_conditions; i++) {
        const Wire__Condition *each = query->conditions[i];
        if (each->test == WIRE__CONDITION__TEST__EQUAL &&
            strcmp(each->field, fields[FIELD_RUN].name) == 0 &&
            strcmp(each->value, half->key.id) == 0)
            return true;
    }
    return false;
}

static int add_other_halves(const struct halves *halves, struct selection *wide,
                            struct error *error)
{
    int r = 0;
    for (const struct half *half = halves->table; half; half = half->hh.next) {
        const struct half *other = half->earlier ?: half->later;
        if (r == 0 && other && wants_run(&wide->query, half) && !wants_run(&wide->query, other))
            r = want(wide, FIELD_RUN, other->key.id, error);
    }
    return r;
}

int halves_ask(struct halves *halves, const Wire__Query *query, struct consumer *consumer,
               source_asker *ask, void *context, struct error *error)
{
    int r = *query->run && !query->follow ? identify(halves, query, ask, context, error) : 0;
    if (r < 0 || !halves->joined || query->follow)
        return r ?: ask(context, query, consumer, error);

    struct selection wide;
    selection_init_from(&wide, query, ALL_FIELDS);
    wide.query = *query;
    wide.query.conditions = wide.pointers;
    return spell_out_run(halves, &wide, error) ?: add_other_halves(halves, &wide, error)
               ?: ask(context, &wide.query, consumer, error);
}
