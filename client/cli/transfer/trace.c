#include "client/cli/transfer/trace.h"

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "client/cli/study/pending.h"
#include "client/cli/transfer/extract.h"
#include "client/cli/transfer/lanes.h"
#include "storage/fragment.h"

#define TIME_MAX_US (INT64_MAX / NS_PER_US)

enum {
    FIRST_SPARE_PID = 1 << 23, /* above any that Linux gives */
};

/* Of those that start together and are equally long, the earlier holds the later. */
enum shape {
    SHAPE_COMPILATION,
    SHAPE_PHASE,
    SHAPE_PASS,
    SHAPE_INSTANT,
};

struct process {
    UT_hash_handle hh;
    int64_t key, ended_us;
    uint64_t track; /* 0 until it has an event */
    int32_t pid;
};

struct item {
    const struct process *process;
    int64_t tid;
    struct span span;
    off_t offset; /* of its fragment */
    uint32_t size;
    enum shape shape;
    uint32_t parent_back; /* of a phase: how many items before it its compilation is */
    uint32_t lane;
};

struct trace {
    struct consumer consumer;
    struct packets packets;
    FILE *fragments;
    off_t fragments_size;
    struct process *processes;
    json_t *pids, *pending;
    struct item *items;
    size_t n_items, capacity;
};

static struct process *process_of(struct trace *trace, int64_t key)
{
    struct process *process;
    HASH_FIND(hh, trace->processes, &key, sizeof key, process);
    if (process)
        return process;
    process = table_allocate(sizeof *process);
    *process = (struct process){.key = key};
    HASH_ADD(hh, trace->processes, key, sizeof key, process);
    return process;
}

static void take_process(void *trace, const struct event_view *row)
{
    process_of(trace, table_process_key(row))->ended_us =
        saturating_add(event_number(row, FIELD_TIME), event_number(row, FIELD_DURATION_US));
}

/* A viewer takes processes with one pid for one process, as hosts and containers make them. */
static void describe(struct trace *trace, struct process *process, const struct event_view *event)
{
    int64_t pid = event_number(event, FIELD_PID);
    if (pid <= 0 || pid >= FIRST_SPARE_PID ||
        json_object_getn(trace->pids, (const char *)&pid, sizeof pid))
        pid = FIRST_SPARE_PID + (int64_t)json_object_size(trace->pids);
    json_object_setn_new_nocheck(trace->pids, (const char *)&pid, sizeof pid, json_true());
    process->pid = (int32_t)pid;
    process->track = packets_add_process(&trace->packets, process->pid, event);
}

static int64_t clamp_time(int64_t time_us)
{
    return MIN(MAX(time_us, 0), TIME_MAX_US);
}

static void add_item(struct trace *trace, struct item item, const struct event_view *event)
{
    field_set set = ~field_sets.home[HOME_PROCESS];
    item.offset = trace->fragments_size;
    item.size = (uint32_t)fragment_size(event, set);
    AUTO(free) uint8_t *fragment = table_allocate(item.size);
    fragment_write(fragment, event, set);
    fwrite_unlocked(fragment, 1, item.size, trace->fragments);
    trace->fragments_size += item.size;

    if (trace->n_items == trace->capacity)
        trace->items = table_grow(trace->items, &trace->capacity, sizeof item);
    trace->items[trace->n_items++] = item;
}

/* Only their lengths are recorded, so they are laid end to end from the compilation's start. */
static void add_phases(struct trace *trace, struct item item, const struct event_view *compilation)
{
    AUTO(json_decref) json_t *phases = table_parse(compilation, FIELD_PHASES);
    struct span left = item.span;
    item.shape = SHAPE_PHASE;
    const char *name;
    json_t *duration;
    json_object_foreach(phases, name, duration) {
        int64_t duration_us = MIN(json_integer_value(duration), left.end_us - left.start_us);
        if (duration_us <= 0)
            continue;
        struct event_view phase = {0};
        event_set_text(&phase, FIELD_NAME, name, strlen(name));
        event_set_number(&phase, FIELD_DURATION_US, json_integer_value(duration));
        item.span = (struct span){left.start_us, left.start_us + duration_us};
        item.parent_back++;
        add_item(trace, item, &phase);
        left.start_us = item.span.end_us;
    }
}

/* An event with no thread is the main thread's, which has the process's number. */
static struct item item_on(const struct process *process, int64_t tid)
{
    return (struct item){process, tid > 0 && tid <= INT32_MAX ? tid : process->pid};
}

static bool take_event(struct sink *sink, const struct row *row)
{
    struct trace *trace = (struct trace *)sink;
    const struct event_view *event = row->event;
    struct process *process = process_of(trace, table_process_key(event));
    if (!process->track)
        describe(trace, process, event);
    int64_t kind = event_number(event, FIELD_KIND);
    int64_t end_us = clamp_time(event_number(event, FIELD_TIME));
    process->ended_us = MAX(process->ended_us, end_us);
    if (kind == KIND_COMPILATION || kind == KIND_COMPILATION_START)
        pending_add(trace->pending, event);
    if (kind == KIND_COMPILATION_START)
        return true;

    struct item item = item_on(process, event_number(event, FIELD_TID));
    item.shape = kind == KIND_COMPILATION ? SHAPE_COMPILATION
                 : kind == KIND_PASS      ? SHAPE_PASS
                                          : SHAPE_INSTANT;
    int64_t length_us =
        event_number(event, kind == KIND_PASS ? FIELD_DURATION_US : FIELD_COMPILE_TIME_US);
    item.span = (struct span){clamp_time(end_us - MAX(length_us, 0)), end_us};
    add_item(trace, item, event);
    if (event_has(event, FIELD_PHASES))
        add_phases(trace, item, event);
    return true;
}

/* Each lasts as long as its process did. */
static void add_unfinished(struct trace *trace)
{
    static const enum field_id texts[] = {FIELD_NAME, FIELD_SITE, FIELD_ANNOTATION};
    AUTO(json_decref) json_t *starts = pending_list(trace->pending);
    size_t i;
    json_t *start;
    json_array_foreach(starts, i, start) {
        struct event_view event = {0};
        event_set_number(&event, FIELD_KIND, KIND_COMPILATION_START);
        for (size_t t = 0; t < ARRAY_LENGTH(texts); t++) {
            const char *text = table_text(start, fields[texts[t]].name);
            event_set_text(&event, texts[t], text, strlen(text));
        }
        const struct process *process = process_of(trace, table_number(start, "process"));
        struct item item = item_on(process, table_number(start, "tid"));
        item.span =
            (struct span){clamp_time(table_number(start, "time")), clamp_time(process->ended_us)};
        add_item(trace, item, &event);
    }
}

static int by_thread_and_start(const void *left, const void *right)
{
    const struct item *a = *(struct item *const *)left, *b = *(struct item *const *)right;

    /* Of two equal slices, the one that was stored later ended later, and holds the other. */
    const int64_t differences[] = {(int64_t)(a->process->track - b->process->track),
                                   a->tid - b->tid,
                                   a->span.start_us - b->span.start_us,
                                   b->span.end_us - a->span.end_us,
                                   (int64_t)a->shape - b->shape,
                                   a->shape == SHAPE_INSTANT ? a - b : b - a};
    for (size_t i = 0; i < ARRAY_LENGTH(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static bool write_item(struct trace *trace, struct lanes *lanes, struct item *item)
{
    AUTO(free) uint8_t *fragment = table_allocate(item->size);
    if (pread(fileno(trace->fragments), fragment, item->size, item->offset) != item->size)
        return false;
    struct event_view event = {0};
    fragment_read(fragment, &event, ALL_FIELDS);
    if (item->shape == SHAPE_INSTANT)
        lanes_instant(lanes, item->span.start_us, &event);
    else
        item->lane =
            (uint32_t)lanes_begin(lanes, (item - item->parent_back)->lane, item->span, &event);
    return true;
}

static bool write_items(struct trace *trace)
{
    AUTO(free) struct item **sorted = table_allocate(trace->n_items * sizeof(struct item *));
    for (size_t i = 0; i < trace->n_items; i++)
        sorted[i] = &trace->items[i];
    qsort(sorted, trace->n_items, sizeof(struct item *), by_thread_and_start);

    bool whole = fflush(trace->fragments) == 0 && !ferror(trace->fragments);
    for (size_t i = 0; whole && i < trace->n_items;) {
        const struct process *process = sorted[i]->process;
        int64_t tid = sorted[i]->tid;
        struct lanes lanes = {
            &trace->packets, process->track,
            packets_add_thread(&trace->packets, process->track, process->pid, tid), tid};
        for (;
             whole && i < trace->n_items && sorted[i]->process == process && sorted[i]->tid == tid;
             i++)
            whole = write_item(trace, &lanes, sorted[i]);
        lanes_finish(&lanes);
    }
    return whole && fflush(trace->packets.out) == 0 && !ferror(trace->packets.out);
}

static int fill(struct trace *trace, struct reading *reading, struct error *error)
{
    Wire__Limit last;
    Wire__Query query = extract_query(reading, &last);
    int r = reading_fold_processes(reading, &reading->selection, take_process, trace, error)
                ?: reading_ask(reading, &query, &trace->consumer, error);
    if (r < 0)
        return r;
    if (pending_is_reliable(&reading->selection) && !(query.after && query.last))
        add_unfinished(trace);
    if (trace->n_items == 0)
        say("no events match, so the trace is empty");
    if (write_items(trace))
        return 0;
    return fail(error, -EIO, "cannot write a scratch file: %s; set TMPDIR", strerror(errno));
}

DEFINE_AUTO(FILE *, fclose)

int trace_write(struct reading *reading, int fd, struct error *error)
{
    int scratch = files_make_scratch(NULL, NULL, error);
    if (scratch < 0)
        return scratch;
    AUTO(fclose) FILE *fragments = fdopen(scratch, "w");
    AUTO(fclose) FILE *out = fdopen(dup(fd), "w");
    if (!fragments || !out)
        return fail(error, -errno, "cannot open a scratch file: %s", strerror(errno));

    AUTO(json_decref) json_t *pids = json_object();
    AUTO(json_decref) json_t *pending = json_object();
    struct trace trace = {
        {{take_event, source_say_notice}}, {out}, fragments, .pids = pids, .pending = pending};
    int r = fill(&trace, reading, error);
    HASH_FREE_ALL(trace.processes);
    free(trace.items);
    return r;
}
