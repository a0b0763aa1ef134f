#include "client/cli/top/watch.h"

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/study/pending.h"
#include "client/cli/study/run_facts.h"

enum {
    JOBS_MAX = 500, /* a job that has ended is taken on only while half are free */
    MEMBERS_MAX = 20000,
    PENDING_MAX = 256, /* a process that leaves more starts open has them forgotten */
    RUNS_PER_QUERY = 32,
};

static int add_feed(struct watch *watch, const struct selection *selection, bool for_logbook,
                    bool for_pending, struct error *error)
{
    struct feed *feed = &watch->feeds[watch->n_feeds++];
    *feed = (struct feed){.for_logbook = for_logbook, .for_pending = for_pending};
    selection_copy(&feed->selection, selection);
    const Wire__Condition__Test is = WIRE__CONDITION__TEST__EQUAL;
    int r = selection_add_kind(&feed->selection, is, KIND_COMPILATION, error);
    if (r == 0 && for_pending)
        r = selection_add_kind(&feed->selection, is, KIND_COMPILATION_START, error);
    if (r == 0 && for_logbook)
        r = selection_add_kind(&feed->selection, is, KIND_REMARK, error)
                ?: selection_add_kind(&feed->selection, is, KIND_LOSS, error);
    return r;
}

int watch_init(struct watch *watch, struct reading *reading, int64_t window_us, int64_t linger_us,
               struct error *error)
{
    *watch = (struct watch){reading, window_us, linger_us, .began_us = INT64_MAX};
    reading->all_hosts = false;
    const struct selection *given = &reading->selection;
    if (given->query.until_us || given->query.after)
        return fail(error, -EINVAL,
                    "top shows the present; for --until or a cursor, see `xlact report`");
    if (given->tested & FIELD_BIT(FIELD_KIND))
        return fail(error, -EINVAL, "this command chooses its kinds itself; leave out kind=");
    if (!selection_is_narrower_than_processes(given) && !given->query.since_us)
        return add_feed(watch, given, true, true, error);

    struct selection whole;
    selection_widen(&whole, given);
    whole.query.since_us = 0;
    return add_feed(watch, given, true, false, error)
               ?: add_feed(watch, &whole, false, true, error);
}

static struct watched_job *find_job(struct watch *watch, const struct event_view *event, bool add)
{
    uint64_t key = run_facts_key(event);
    struct watched_job *job;
    HASH_FIND(hh, watch->jobs, &key, sizeof key, job);
    if (job || !add || HASH_COUNT(watch->jobs) >= JOBS_MAX)
        return job;
    job = table_allocate(sizeof *job);
    *job = (struct watched_job){
        .key = key, .logbook = logbook_new(watch->window_us), .started_us = INT64_MAX};
    HASH_ADD(hh, watch->jobs, key, sizeof key, job);
    return job;
}

static struct member *find_member(struct watch *watch, struct watched_job *job,
                                  const struct event_view *event, bool add)
{
    int64_t key = table_process_key(event);
    struct member *member;
    HASH_FIND(hh, job->members, &key, sizeof key, member);
    if (member || !add || watch->n_members >= MEMBERS_MAX)
        return member;
    member = table_allocate(sizeof *member);
    *member = (struct member){.key = key, .pending = json_object()};
    HASH_ADD(hh, job->members, key, sizeof key, member);
    watch->n_members++;
    return member;
}

/* Drops the processes that the latest look did not find, and the jobs that then have none. */
static void sweep(struct watch *watch)
{
    struct watched_job *job, *next_job;
    HASH_ITER(hh, watch->jobs, job, next_job) {
        struct member *member, *next;
        HASH_ITER(hh, job->members, member, next) {
            if (member->listed == watch->looks)
                continue;
            HASH_DEL(job->members, member);
            json_decref(member->pending);
            free(member);
            watch->n_members--;
        }
        if (job->members)
            continue;
        HASH_DEL(watch->jobs, job);
        json_decref(job->facts);
        logbook_free(job->logbook);
        free(job);
    }
}

void watch_deinit(struct watch *watch)
{
    watch->looks++;
    sweep(watch);
}

/* One question to the store. */
struct question {
    struct consumer consumer;
    struct watch *watch;
    struct run_facts facts;
    struct feed *feed;
    int64_t left_out; /* processes that there was no room for */
};

static void keep_notice(struct sink *sink, const char *message)
{
    error_format(&((struct question *)sink)->watch->notice, "%s", message);
}

static int ask(struct question *question, bool (*take)(struct sink *, const struct row *),
               const Wire__Query *query, struct error *error)
{
    question->consumer = (struct consumer){{take, keep_notice}, .cursor = WIRE__CURSOR__INIT};
    return reading_ask(question->watch->reading, query, &question->consumer, error);
}

static bool take_process(struct sink *sink, const struct row *row)
{
    struct question *question = (struct question *)sink;
    struct watch *watch = question->watch;
    const struct event_view *process = row->event;
    bool running = event_number(process, FIELD_STATE) == PROCESS_RUNNING;
    struct watched_job *job =
        find_job(watch, process, running || HASH_COUNT(watch->jobs) < JOBS_MAX / 2);
    struct member *member =
        job ? find_member(watch, job, process, running || watch->n_members < MEMBERS_MAX / 2)
            : NULL;
    question->left_out += !member;
    if (!member)
        return true;

    int64_t started_us = logbook_time_of(process);
    job->outdated |= !member->listed && started_us < watch->began_us;
    job->started_us = MIN(job->started_us, started_us);
    member->listed = watch->looks;
    member->running = running;
    member->until_us = saturating_add(started_us, event_number(process, FIELD_DURATION_US));
    run_facts_add_process(&question->facts, process);
    json_decref(job->facts);
    job->facts = json_incref(run_facts_find(&question->facts, process));
    return true;
}

static int list_processes(struct watch *watch, int64_t now_us, struct error *error)
{
    Wire__Query query = watch->reading->selection.query;
    query.processes = true;
    query.since_us = MIN(query.since_us ?: INT64_MAX, MAX(now_us - watch->linger_us, 1));
    struct question question = {.watch = watch};
    watch->looks++;
    int r = ask(&question, take_process, &query, error);
    run_facts_finish(&question.facts, &query);
    if (r == 0)
        sweep(watch);
    if (question.left_out)
        error_format(&watch->notice, "there is no room for %s more process%s; give a filter",
                     say_count(question.left_out).text, question.left_out == 1 ? "" : "es");
    return r;
}

static void follow_starts(struct watch *watch, struct watched_job *job,
                          const struct event_view *event)
{
    bool starts = event_number(event, FIELD_KIND) == KIND_COMPILATION_START;
    if (!starts && event_number(event, FIELD_KIND) != KIND_COMPILATION)
        return;
    job->announces |= starts;
    if (!starts)
        job->last_compiled_us = MAX(job->last_compiled_us, logbook_time_of(event));

    struct member *member = find_member(watch, job, event, starts && !job->rereading);
    if (!member)
        return;
    if (starts && ++member->uncounted_starts == PENDING_MAX) {
        AUTO(json_decref) json_t *open = pending_list(member->pending);
        if (json_array_size(open) > PENDING_MAX)
            json_object_clear(member->pending);
        member->uncounted_starts = 0;
    }
    pending_add(member->pending, event);
}

static void take_event(const struct question *question, struct watched_job *job,
                       const struct event_view *event)
{
    if (question->feed->for_logbook)
        logbook_add(job->logbook, event);
    if (question->feed->for_pending)
        follow_starts(question->watch, job, event);
}

static bool take_new_event(struct sink *sink, const struct row *row)
{
    struct question *question = (struct question *)sink;
    struct watched_job *job = find_job(question->watch, row->event, true);
    if (job && !job->outdated)
        take_event(question, job, row->event);
    question->feed->cursor.id = event_number(row->event, FIELD_ID);
    return true;
}

/* The first time, it only finds the end of the store. */
static int read_new_events(struct watch *watch, struct feed *feed, struct error *error)
{
    Wire__Limit none = WIRE__LIMIT__INIT;
    Wire__Cursor after = feed->cursor;
    Wire__Query query = feed->selection.query;
    query.after = feed->has_cursor ? &after : NULL;
    query.last = feed->has_cursor ? NULL : &none;
    struct question question = {.watch = watch, .feed = feed};
    int r = ask(&question, take_new_event, &query, error);
    if (r == 0 && question.consumer.has_cursor) {
        feed->cursor = question.consumer.cursor;
        feed->has_cursor = true;
    }
    return r;
}

static bool take_old_event(struct sink *sink, const struct row *row)
{
    struct question *question = (struct question *)sink;
    if (event_number(row->event, FIELD_ID) > question->feed->cursor.id)
        return false;
    struct watched_job *job = find_job(question->watch, row->event, false);
    if (job && job->rereading)
        take_event(question, job, row->event);
    return true;
}

static int reread(struct watch *watch, struct feed *feed, struct watched_job **jobs, size_t count,
                  struct error *error)
{
    struct selection selection;
    selection_copy(&selection, &feed->selection);
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = selection_add(&selection, FIELD_RUN, WIRE__CONDITION__TEST__EQUAL,
                          table_text(jobs[i]->facts, "run"), error);
    struct question question = {.watch = watch, .feed = feed};
    return r ?: ask(&question, take_old_event, &selection.query, error);
}

static void start_over(const struct watch *watch, struct watched_job *job)
{
    logbook_free(job->logbook);
    job->logbook = logbook_new(watch->window_us);
    for (struct member *member = job->members; member; member = member->hh.next)
        json_object_clear(member->pending);
    job->rereading = true;
}

static int reread_outdated(struct watch *watch, struct error *error)
{
    int r = 0;
    for (struct watched_job *next = watch->jobs; r == 0 && next;) {
        struct watched_job *jobs[RUNS_PER_QUERY];
        size_t count = 0;
        for (; next && count < RUNS_PER_QUERY; next = next->hh.next)
            if (next->outdated)
                start_over(watch, jobs[count++] = next);
        for (size_t f = 0; r == 0 && count > 0 && f < watch->n_feeds; f++)
            r = reread(watch, &watch->feeds[f], jobs, count, error);
        for (size_t i = 0; i < count; i++) {
            jobs[i]->rereading = false;
            jobs[i]->outdated = r < 0;
        }
    }
    return r;
}

static int look(struct watch *watch, struct error *error)
{
    int64_t began_us = realtime_us();
    *watch->notice.text = '\0';
    int r = list_processes(watch, began_us, error);
    for (size_t f = 0; r == 0 && f < watch->n_feeds; f++)
        r = read_new_events(watch, &watch->feeds[f], error);
    r = r ?: reread_outdated(watch, error);
    if (r < 0)
        return r;
    watch->began_us = began_us;
    watch->ended_us = realtime_us();
    return 0;
}

int watch_look(struct watch *watch, struct error *error)
{
    int r = look(watch, error);
    if (r != -ESTALE)
        return r;
    watch_deinit(watch);
    watch->began_us = INT64_MAX;
    for (size_t f = 0; f < watch->n_feeds; f++)
        watch->feeds[f].has_cursor = false;
    return look(watch, error);
}
