#include "client/cli/source/braid.h"

#include <strings.h>
#include <utlist.h>

#include "client/cli/common/table.h"
#include "client/cli/source/selection.h"
#include "client/cli/source/strand.h"
#include "storage/fragment.h"

enum {
    OPEN_MAX = 200, /* stores, of two descriptors each; the rest are opened for each batch */
};

#define POLL_NS NS_PER_S

/* A strand, and what is known of it. */
struct member {
    struct member *prev, *next;
    struct strand *strand;
    struct host_tag tag;
    bool is_spool, stays_open, is_broken;
    int64_t written_us;
    bool has_run, is_probed; /* about the braid's run */
};

/* A run, as far as it is known which one a query's text means. */
struct choice {
    int rank; /* 0 while there is none */
    int64_t started_us;
    struct run_id id, name;
};

struct braid {
    struct neighbours neighbours;
    struct member *members;
    size_t n_members;
    struct run_id run; /* the id that members were probed for */
    bool daemon_has_run;
    struct run_id asked; /* the text that gave `choice` */
    struct choice choice;
};

static struct member *add_member(struct braid *braid, const struct neighbour *neighbour,
                                 bool is_spool)
{
    struct member *member;
    DL_FOREACH(braid->members, member)
        if (member->is_spool == is_spool && strcmp(member->tag.text, neighbour->tag.text) == 0)
            break;
    if (!member) {
        member = table_allocate(sizeof *member);
        *member =
            (struct member){.strand = strand_new(&braid->neighbours, &neighbour->tag, is_spool),
                            .tag = neighbour->tag,
                            .is_spool = is_spool,
                            .stays_open = braid->n_members++ < OPEN_MAX};
        DL_APPEND(braid->members, member);
    }
    if (member->written_us != neighbour->written_us && !member->has_run) {
        member->is_probed = false;
        strand_close(member->strand);
    }
    member->written_us = neighbour->written_us;
    return member;
}

/* A spool comes before its host's store, which asks it about processes. */
static int list_members(struct braid *braid, struct error *error)
{
    neighbours_deinit(&braid->neighbours);
    int r = neighbours_list(&braid->neighbours, error);
    for (size_t i = 0; r == 0 && i < braid->neighbours.count; i++) {
        const struct neighbour *each = &braid->neighbours.all[i];
        const struct member *spool = each->has_spool ? add_member(braid, each, true) : NULL;
        const struct member *store = each->has_store ? add_member(braid, each, false) : NULL;
        if (spool && store)
            strand_set_spool(store->strand, spool->strand);
    }
    return r;
}

int braid_find(struct braid **made, struct error *error)
{
    struct braid *braid = *made = table_allocate(sizeof *braid);
    *braid = (struct braid){0};
    int r = list_members(braid, error);
    if (!braid->members)
        braid_free(TAKE(*made));
    return r;
}

void braid_free(struct braid *braid)
{
    if (!braid)
        return;
    for (struct member *each = braid->members, *next; each; each = next) {
        next = each->next;
        strand_free(each->strand);
        free(each);
    }
    neighbours_deinit(&braid->neighbours);
    free(braid);
}

/* One damaged store must not put all the others out of reach. */
static int advance(struct member *member, struct error *error)
{
    int r = member->is_broken ? 0 : strand_advance(member->strand, error);
    if (!member->stays_open)
        strand_close(member->strand);
    if (r != -EIO && r != -EBADMSG && r != -EPROTO && r != -EACCES && r != -EMEDIUMTYPE)
        return r;
    member->is_broken = true;
    error_format(error, "leaving out events of %s: %s", dirs_host_name(member->tag).text,
                 error->text);
    source_say_notice(NULL, error->text);
    return 0;
}

bool braid_has_left_out(const struct braid *braid)
{
    for (const struct member *each = braid->members; each; each = each->next)
        if (each->is_broken)
            return true;
    return false;
}

static int ask_daemon(struct remote *remote, const Wire__Query *query, struct consumer *consumer,
                      struct error *error)
{
    int r = source_ask_daemon(remote, query, consumer, error);
    return r == -EREMOTEIO && remote->refusal == WIRE__REFUSAL__REASON__NO_SUCH_RUN ? 0 : r;
}

/* Asks each source which of its runs a text means, and ranks those as one store would. */
struct probe {
    struct consumer consumer;
    struct selection selection;
    struct choice *choice;
    bool found_by_id; /* in this source */
};

static bool consider(struct sink *sink, const struct row *row)
{
    struct probe *probe = (struct probe *)sink;
    struct choice *choice = probe->choice;
    const char *text = probe->selection.query.run, *id = event_text(row->event, FIELD_RUN);
    bool by_id = strcmp(id, text) == 0;
    int rank = 1 + by_id + 2 * (event_number(row->event, FIELD_UID) == geteuid());
    int64_t started_us = event_number(row->event, FIELD_TIME);
    probe->found_by_id |= by_id;
    if (rank < choice->rank || (rank == choice->rank && started_us <= choice->started_us))
        return true;
    *choice = (struct choice){rank, started_us};
    snprintf(choice->id.text, sizeof choice->id.text, "%s", id);
    snprintf(choice->name.text, sizeof choice->name.text, "%s",
             by_id ? "" : event_text(row->event, FIELD_RUN_NAME));
    return true;
}

static int probe_member(struct probe *probe, struct member *member, struct error *error)
{
    strand_start(member->strand, &probe->selection.query, false);
    probe->found_by_id = false;
    int r;
    while ((r = advance(member, error)) > 0)
        consider(&probe->consumer.sink, strand_head(member->strand));
    member->is_probed = true;
    member->has_run = probe->found_by_id;
    return r;
}

/* For the id that it has been asked before, it asks only those that have changed since. */
static int probe_all(struct braid *braid, struct remote *remote, const Wire__Query *query,
                     const char *text, struct choice *choice, struct error *error)
{
    static struct probe probe;
    probe = (struct probe){{{consider, source_say_notice}}, .choice = choice};
    selection_init_from(&probe.selection, query, FIELD_BIT(FIELD_UID));
    probe.selection.query.processes = true;
    probe.selection.query.run = (char *)text;

    int r = ask_daemon(remote, &probe.selection.query, &probe.consumer, error);
    braid->daemon_has_run = probe.found_by_id;
    bool is_known = strcmp(braid->run.text, text) == 0, wants_last = strcasecmp(text, "last") == 0;
    for (struct member *each = braid->members; r == 0 && each; each = each->next) {
        if (wants_last && choice->rank > 2 &&
            each->written_us + NEIGHBOURS_SKEW_US < choice->started_us)
            continue;
        if (!is_known || !each->is_probed || each->has_run)
            r = probe_member(&probe, each, error);
    }
    snprintf(braid->run.text, sizeof braid->run.text, "%s", r == 0 && !wants_last ? text : "");
    return r;
}

/* Leaves it marked which sources have the run. A command asks about one run several times. */
static int choose_run(struct braid *braid, struct remote *remote, const Wire__Query *query,
                      struct choice *choice, struct error *error)
{
    *choice = braid->choice;
    if (choice->rank && strcmp(query->run, braid->asked.text) == 0)
        return 0;
    *choice->name.text = '\0';
    if (choice->rank && strcmp(query->run, choice->id.text) == 0)
        return 0;

    *choice = braid->choice = (struct choice){0};
    int r = probe_all(braid, remote, query, query->run, choice, error);
    if (r == 0 && choice->rank && strcmp(choice->id.text, query->run) != 0)
        r = probe_all(braid, remote, query, choice->id.text, &(struct choice){0}, error);
    if (r == 0)
        braid->choice = *choice;
    snprintf(braid->asked.text, sizeof braid->asked.text, "%s", query->run);
    return r;
}

/* One answer. The daemon's rows come as it sends them, and the members' are put between. */
struct weave {
    struct consumer consumer;
    const Wire__Query *query;
    struct sink *out;
    bool ended;
    int failure;
    struct error *error;

    struct member **heads; /* those that have a row, the next to be passed on last */
    size_t n_heads;

    int64_t left;      /* of the rows that a limit allows */
    struct kept *tail; /* the last rows so far, when only those are wanted */
    bool keeps_tail;
};

struct kept {
    struct kept *prev, *next;
    uint8_t fragment[];
};

static void drop_oldest(struct weave *weave)
{
    struct kept *oldest = weave->tail;
    DL_DELETE(weave->tail, oldest);
    free(oldest);
}

static void pass_on(struct weave *weave, const struct row *row)
{
    if (!weave->keeps_tail) {
        weave->ended =
            weave->ended || weave->left-- <= 0 ||
            !weave->out->row(weave->out, &(struct row){row->event, ALL_FIELDS, row->tally});
        return;
    }
    struct kept *kept = table_allocate(sizeof *kept + fragment_size(row->event, ALL_FIELDS));
    fragment_write(kept->fragment, row->event, ALL_FIELDS);
    DL_APPEND(weave->tail, kept);
    if (weave->left-- <= 0)
        drop_oldest(weave);
}

static void pass_on_tail(struct weave *weave)
{
    weave->keeps_tail = false;
    weave->left = INT64_MAX;
    for (struct event_view event = {0}; weave->tail; drop_oldest(weave)) {
        fragment_read(weave->tail->fragment, &event, ALL_FIELDS);
        pass_on(weave, &(struct row){&event});
    }
}

static bool comes_before(const struct weave *weave, const struct row *a, const struct row *b)
{
    int64_t a_us = event_number(a->event, FIELD_TIME), b_us = event_number(b->event, FIELD_TIME);
    return weave->query->reverse ? a_us > b_us : a_us < b_us;
}

static void take_next_head(struct weave *weave, struct member *member)
{
    int r = advance(member, weave->error);
    weave->failure = MIN(r, 0);
    if (r <= 0)
        return;
    size_t place = weave->n_heads++;
    for (; place > 0 && comes_before(weave, strand_head(weave->heads[place - 1]->strand),
                                     strand_head(member->strand));
         place--)
        weave->heads[place] = weave->heads[place - 1];
    weave->heads[place] = member;
}

/* Passes on the members' rows that come before `row`, or all of them. */
static bool catch_up(struct weave *weave, const struct row *row)
{
    while (weave->n_heads > 0 && !weave->ended && !weave->failure) {
        struct member *first = weave->heads[weave->n_heads - 1];
        if (row && !comes_before(weave, strand_head(first->strand), row))
            break;
        pass_on(weave, strand_head(first->strand));
        weave->n_heads--;
        take_next_head(weave, first);
    }
    return !weave->ended && !weave->failure;
}

static bool take_daemons_row(struct sink *sink, const struct row *row)
{
    struct weave *weave = (struct weave *)sink;
    if (catch_up(weave, row))
        pass_on(weave, row);
    return !weave->ended && !weave->failure;
}

static void pass_on_notice(struct sink *sink, const char *message)
{
    struct sink *out = ((struct weave *)sink)->out;
    out->notice(out, message);
}

static bool may_answer(const struct member *member, const Wire__Query *query)
{
    return *query->run ? member->has_run
                       : member->written_us + NEIGHBOURS_SKEW_US >= query->since_us;
}

/* If `resumes`, each source gives only what it has gained since the weave's last round. */
static int weave_round(struct weave *weave, struct braid *braid, struct remote *remote,
                       bool resumes)
{
    Wire__Query query = *weave->query;
    query.follow = false;
    query.last = resumes ? NULL : query.last;
    weave->left = query.last ? query.last->count : INT64_MAX;
    weave->keeps_tail = query.last && !query.reverse;
    AUTO(free)
    struct member **heads = weave->heads = table_allocate(braid->n_members * sizeof(void *));
    weave->n_heads = 0;
    for (struct member *each = braid->members; each && !weave->failure; each = each->next) {
        if (!may_answer(each, &query))
            continue;
        if (query.processes)
            strand_check_life(each->strand);
        if (resumes)
            strand_close(each->strand);
        strand_start(each->strand, &query, resumes);
        take_next_head(weave, each);
    }

    Wire__Cursor after = weave->consumer.cursor;
    query.after = weave->consumer.has_cursor ? &after : NULL;
    struct error error;
    int r = !weave->failure && (!*query.run || braid->daemon_has_run)
                ? ask_daemon(remote, &query, &weave->consumer, &error)
                : 0;
    if (r < 0)
        weave->failure = fail(weave->error, r, "%s", error.text);
    weave->ended |= !catch_up(weave, NULL);
    pass_on_tail(weave);
    return weave->failure;
}

static bool is_elsewhere(const struct braid *braid)
{
    for (const struct member *each = braid->members; each; each = each->next)
        if (each->has_run)
            return true;
    return false;
}

int braid_ask(struct braid *braid, struct remote *remote, const Wire__Query *query,
              struct consumer *consumer, struct error *error)
{
    struct choice choice = {0};
    Wire__Query pinned = *query;
    int r = *query->run ? choose_run(braid, remote, query, &choice, error) : 0;

    /* A job that is still in the queue may start on any host. All of its events are then new. */
    bool awaits = query->follow && *query->run && strcasecmp(query->run, "last") != 0;
    while (r == 0 && awaits && !choice.rank) {
        pinned.last = NULL;
        r = source_rest(consumer, POLL_NS, error) ?: list_members(braid, error)
                ?: choose_run(braid, remote, query, &choice, error);
    }
    if (r < 0)
        return r;
    if (choice.rank) {
        pinned.run = choice.id.text;
        pinned.run_name = *query->run_name ? query->run_name : choice.name.text;
    }
    if (*query->run ? !choice.rank || !is_elsewhere(braid) : query->follow)
        return source_ask_daemon(remote, &pinned, consumer, error);

    struct weave weave = {
        {{take_daemons_row, pass_on_notice}}, &pinned, &consumer->sink, .error = error};
    r = weave_round(&weave, braid, remote, false);
    while (r == 0 && query->follow && !weave.ended)
        r = source_rest(consumer, POLL_NS, error) ?: list_members(braid, error)
                ?: probe_all(braid, remote, &pinned, pinned.run, &(struct choice){0}, error)
                ?: weave_round(&weave, braid, remote, true);
    return r;
}
