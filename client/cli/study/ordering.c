#include "client/cli/study/ordering.h"

#include "base/hash.h"
#include "storage/fragment.h"

/* What seldom repeats, and so is kept for each event. */
#define NUMBER_FIELDS                                                                            \
    (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPILE_TIME_US) | FIELD_BIT(FIELD_COMPILE_COUNT) | \
     FIELD_BIT(FIELD_DURATION_US))
#define SCOPE_FIELDS FIELD_BIT(FIELD_ANNOTATION)
#define PROCESS_FIELDS field_sets.home[HOME_PROCESS]

/* Only starts are matched by their thread, and those need no order. */
#define SUBJECT_FIELDS \
    (ALL_FIELDS &      \
     ~(PROCESS_FIELDS | SCOPE_FIELDS | NUMBER_FIELDS | UNSTUDIED_FIELDS | FIELD_BIT(FIELD_TID)))

struct ordered_process {
    UT_hash_handle hh;
    int64_t key, uid;
    uint64_t producer;
    int64_t reached_us; /* its clock may go back, and its threads overtake each other */
    uint8_t fragment[];
};

struct shared_part {
    UT_hash_handle hh;
    uint8_t fragment[];
};

struct ordered_event {
    int64_t reached_us;
    const struct ordered_process *process;
    const struct shared_part *subject, *scope;
    size_t numbers; /* an offset, which grows from one event to the next */
};

static struct ordered_process *process_of(struct ordering *ordering, const struct event_view *event)
{
    int64_t key = table_process_key(event);
    struct ordered_process *process;
    HASH_FIND(hh, ordering->processes, &key, sizeof key, process);
    if (process)
        return process;
    process = table_allocate(sizeof *process + fragment_size(event, PROCESS_FIELDS));
    *process = (struct ordered_process){.key = key,
                                        .uid = event_number(event, FIELD_UID),
                                        .producer = (uint64_t)event_number(event, FIELD_PRODUCER),
                                        .reached_us = INT64_MIN};
    fragment_write(process->fragment, event, PROCESS_FIELDS);
    HASH_ADD(hh, ordering->processes, key, sizeof key, process);
    return process;
}

/* Writes the fields past the end of the numbers, and returns their size. */
static size_t draft(struct ordering *ordering, const struct event_view *event, field_set set)
{
    size_t size = fragment_size(event, set);
    fragment_write((uint8_t *)pile_room(&ordering->numbers, size), event, set);
    return size;
}

static const struct shared_part *share(struct ordering *ordering, const struct event_view *event,
                                       field_set set)
{
    size_t size = draft(ordering, event, set);
    const char *fragment = ordering->numbers.bytes + ordering->numbers.size;
    struct shared_part *part;
    HASH_FIND(hh, ordering->parts, fragment, size, part);
    if (part)
        return part;
    part = table_allocate(sizeof *part + size);
    memcpy(part->fragment, fragment, size);
    HASH_ADD_KEYPTR(hh, ordering->parts, part->fragment, size, part);
    return part;
}

void ordering_add(void *context, const struct event_view *event)
{
    struct ordering *ordering = context;
    struct ordered_process *process = process_of(ordering, event);
    process->reached_us = MAX(process->reached_us, event_number(event, FIELD_TIME));
    if (ordering->length == ordering->capacity)
        ordering->events =
            table_grow(ordering->events, &ordering->capacity, sizeof *ordering->events);
    struct ordered_event *kept = &ordering->events[ordering->length++];
    *kept = (struct ordered_event){process->reached_us, process, .numbers = ordering->numbers.size};
    kept->subject = share(ordering, event, SUBJECT_FIELDS);
    kept->scope = share(ordering, event, SCOPE_FIELDS);
    ordering->numbers.size += draft(ordering, event, NUMBER_FIELDS);
}

static int earliest_first(const void *left, const void *right)
{
    const struct ordered_event *a = left, *b = right;
    if (a->reached_us != b->reached_us)
        return a->reached_us > b->reached_us ? 1 : -1;
    if (a->process == b->process)
        return a->numbers > b->numbers ? 1 : -1;
    if (a->process->producer != b->process->producer)
        return a->process->producer > b->process->producer ? 1 : -1;
    return a->process->uid > b->process->uid ? 1 : -1;
}

void ordering_finish(struct ordering *ordering, event_taker *take, void *context)
{
    if (ordering->length > 0)
        qsort(ordering->events, ordering->length, sizeof *ordering->events, earliest_first);
    struct event_view event = {0};
    for (size_t i = 0; i < ordering->length; i++) {
        const struct ordered_event *kept = &ordering->events[i];
        fragment_read(kept->process->fragment, &event, PROCESS_FIELDS);
        fragment_read(kept->subject->fragment, &event, SUBJECT_FIELDS);
        fragment_read(kept->scope->fragment, &event, SCOPE_FIELDS);
        fragment_read((const uint8_t *)ordering->numbers.bytes + kept->numbers, &event,
                      NUMBER_FIELDS);
        take(context, &event);
    }
    HASH_FREE_ALL(ordering->processes);
    HASH_FREE_ALL(ordering->parts);
    free(ordering->events);
    pile_deinit(&ordering->numbers);
    *ordering = (struct ordering){0};
}

struct replay {
    const struct halves *halves;
    event_taker *take;
    void *context;
};

/* The halves of a run are known only once all processes have been read. */
static void take_whole(void *context, const struct event_view *process)
{
    const struct replay *replay = context;
    struct event_view copy;
    replay->take(replay->context, halves_rename(replay->halves, process, &copy));
}

int ordering_fold_processes(struct reading *reading, const struct selection *selection,
                            event_taker *take, void *context, struct error *error)
{
    struct ordering ordering = {0};
    int r = reading_fold_processes(reading, selection, ordering_add, &ordering, error);
    ordering_finish(&ordering, take_whole, &(struct replay){&reading->halves, take, context});
    return r;
}
