#include "client/cli/source/copy.h"

#include <stdio.h>
#include <string.h>

#include "proto/identity.h"

struct copy {
    struct consumer consumer;
    struct intake *intake;
    const Wire__Query *query;
    struct run_id run, run_name; /* of the first process */
    bool saw_eviction;
    int failure;
    struct error error;
};

static int ask_store(void *store, const Wire__Query *query, struct consumer *consumer,
                     struct error *error)
{
    return source_read_store(store, query, consumer, error);
}

struct origin origin_of_store(struct store *store)
{
    return (struct origin){ask_store, store};
}

static bool take_process(struct sink *sink, const struct row *row)
{
    struct copy *copy = (struct copy *)sink;
    if (!*copy->run.text) {
        snprintf(copy->run.text, sizeof copy->run.text, "%s", event_text(row->event, FIELD_RUN));
        snprintf(copy->run_name.text, sizeof copy->run_name.text, "%s",
                 event_text(row->event, FIELD_RUN_NAME));
    }
    copy->failure = intake_process(copy->intake, row->event, &copy->error);
    return copy->failure == 0;
}

static bool take_event(struct sink *sink, const struct row *row)
{
    struct copy *copy = (struct copy *)sink;
    copy->failure = intake_event(copy->intake, row->event, &copy->error);
    return copy->failure == 0;
}

/* Events that leave between the two questions would be missing from a run that looks whole. */
static void take_notice(struct sink *sink, const char *message)
{
    struct copy *copy = (struct copy *)sink;
    copy->saw_eviction = true;
    source_say_notice(sink, message);
}

/*
 * A process of which only events came was either outside the query's times, or began too late for
 * the list. In the second case it may have gone on after the last event that was copied.
 */
static bool take_stranger(struct sink *sink, const struct row *row)
{
    struct copy *copy = (struct copy *)sink;
    if (!intake_has_inferred(copy->intake, row->event))
        return true;
    struct event_view process = *row->event;
    int64_t started_us = event_number(&process, FIELD_TIME);
    int64_t ended_us = saturating_add(started_us, event_number(&process, FIELD_DURATION_US));
    if (started_us <= (copy->query->until_us ?: INT64_MAX) && ended_us >= copy->query->since_us)
        event_set_number(&process, FIELD_STATE, PROCESS_RUNNING);
    return take_process(sink, &(struct row){&process});
}

static bool take_eviction(struct sink *sink, const struct row *row)
{
    return event_number(row->event, FIELD_EVICTED) == 0 || take_process(sink, row);
}

static int ask(struct copy *copy, struct origin *origin, const Wire__Query *query,
               bool (*take)(struct sink *, const struct row *), struct error *error)
{
    copy->consumer = (struct consumer){{take, take_notice}};
    int r = origin->ask(origin->context, query, &copy->consumer, error);
    return copy->failure ? fail(error, copy->failure, "%s", copy->error.text) : r;
}

static Wire__Query of_processes(Wire__Query query)
{
    query.processes = true;
    query.after = NULL;
    query.last = NULL;
    return query;
}

int copy_processes(struct intake *intake, struct origin *origin, const Wire__Query *query,
                   struct error *error)
{
    Wire__Query processes = of_processes(*query);
    return ask(&(struct copy){.intake = intake}, origin, &processes, take_process, error);
}

int copy_all(struct intake *intake, struct origin *origin, const Wire__Query *query,
             struct error *error)
{
    /* Processes come first: one that is complete by then has no event still to come. */
    struct copy copy = {.intake = intake, .query = query};
    Wire__Query events = *query, processes = of_processes(*query);
    int r = ask(&copy, origin, &processes, take_process, error);

    /* Another run may become the last, or the newest of its name, meanwhile. */
    if (*query->run && *copy.run.text && strcmp(query->run, copy.run.text) != 0) {
        events.run = copy.run.text;
        if (strcmp(query->run, copy.run_name.text) == 0)
            events.run_name = copy.run_name.text;
    }
    int64_t strangers = intake->strangers;
    r = r ?: ask(&copy, origin, &events, take_event, error);
    origin->has_cursor = copy.consumer.has_cursor;
    origin->cursor = copy.consumer.cursor;
    processes = of_processes(events);
    if (r == 0 && copy.saw_eviction)
        r = ask(&copy, origin, &processes, take_eviction, error);
    if (r < 0 || intake->strangers == strangers)
        return r;

    processes.since_us = processes.until_us = 0;
    return intake_flush(intake, error) ?: ask(&copy, origin, &processes, take_stranger, error);
}
