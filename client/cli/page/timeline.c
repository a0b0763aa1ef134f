#include "client/cli/page/timeline.h"

#include <string.h>

#include "client/cli/study/run_facts.h"

enum {
    BARS_CAPACITY = 2 * TIMELINE_MAX_COMPILATIONS,
    TEXT_MAX_BYTES = 1000,
    TEXTS_MAX_BYTES = 32 << 20,
    CURVE_MAX_STEPS = 20000, /* past it, neighbours share a step */
};

static const enum field_id text_fields[] = {FIELD_NAME,  FIELD_SITE,   FIELD_ANNOTATION,
                                            FIELD_CAUSE, FIELD_DETAIL, FIELD_ERROR};

/* model.js knows these numbers. */
enum {
    MARK_AGAIN = 1,
    MARK_CACHED = 2,
    MARK_EAGER = 4,
};

struct bar {
    struct span span;
    int32_t process, marks;
    json_t *texts[ARRAY_LENGTH(text_fields)]; /* shared with the bars that have the same */
};

static int64_t length_of(const struct bar *bar)
{
    return bar->span.end_us - bar->span.start_us;
}

static int longest_first(const void *left, const void *right)
{
    return (length_of(left) < length_of(right)) - (length_of(left) > length_of(right));
}

static int earliest_first(const void *left, const void *right)
{
    int64_t a = ((const struct bar *)left)->span.start_us;
    int64_t b = ((const struct bar *)right)->span.start_us;
    return a != b ? (a > b) - (a < b) : longest_first(left, right);
}

/* Returns a new reference. */
static json_t *intern(struct timeline *timeline, const char *text)
{
    size_t size = strlen(text);
    char cut[TEXT_MAX_BYTES + sizeof TEXT_ELLIPSIS];
    if (size > TEXT_MAX_BYTES + strlen(TEXT_ELLIPSIS)) {
        size = text_clean(cut, (const uint8_t *)text, size, TEXT_MAX_BYTES);
        text = cut;
    }
    json_t *string = json_object_getn(timeline->texts, text, size);
    if (string)
        return json_incref(string);
    if (timeline->text_bytes > TEXTS_MAX_BYTES)
        return json_string("(left out: the page has too much text)");
    timeline->text_bytes += size;
    json_object_setn_nocheck(timeline->texts, text, size, string = table_string(text));
    return string;
}

static void leave_out(struct timeline *timeline, const struct bar *bar)
{
    tally_add(&timeline->left_out, (struct tally){1, length_of(bar)});
    timeline->longest_left_out_us = MAX(timeline->longest_left_out_us, length_of(bar));
    for (size_t t = 0; t < ARRAY_LENGTH(text_fields); t++)
        json_decref(bar->texts[t]);
}

static void keep_longest(struct timeline *timeline)
{
    if (timeline->n_bars <= TIMELINE_MAX_COMPILATIONS)
        return;
    qsort(timeline->bars, timeline->n_bars, sizeof *timeline->bars, longest_first);
    while (timeline->n_bars > TIMELINE_MAX_COMPILATIONS)
        leave_out(timeline, &timeline->bars[--timeline->n_bars]);

    json_t *texts = timeline->texts;
    for (void *place = json_object_iter(texts), *next; place; place = next) {
        next = json_object_iter_next(texts, place);
        if (json_object_iter_value(place)->refcount > 1)
            continue;
        timeline->text_bytes -= json_object_iter_key_len(place);
        json_object_deln(texts, json_object_iter_key(place), json_object_iter_key_len(place));
    }
}

static int32_t process_of(json_t *processes, const struct event_view *event)
{
    int64_t key = table_process_key(event);
    json_t *process = json_object_getn(processes, (const char *)&key, sizeof key);
    if (process)
        return (int32_t)table_number(process, "index");
    int32_t index = (int32_t)json_object_size(processes);
    process = json_pack("{si}", "index", index);
    table_copy(process, event,
               FIELD_BIT(FIELD_PRODUCER) | FIELD_BIT(FIELD_PROGRAM) | FIELD_BIT(FIELD_PID) |
                   FIELD_BIT(FIELD_RANK) | FIELD_BIT(FIELD_HOST));
    json_object_setn_new_nocheck(processes, (const char *)&key, sizeof key, process);
    return index;
}

static const char *text_of(const struct event_view *event, enum field_id id)
{
    if (field_is_text(id) || !event_has(event, id))
        return event_text(event, id);
    return field_choice(id, event_number(event, id)) ?: "unknown";
}

static void see(struct onlooker *onlooker, int64_t origin_us, const struct event_view *event,
                bool again)
{
    struct timeline *timeline = (struct timeline *)onlooker;
    if (timeline->n_bars == BARS_CAPACITY)
        keep_longest(timeline);
    struct bar bar = {compilation_span(event)};
    spans_add(&timeline->compiling, bar.span);
    if (length_of(&bar) <= timeline->longest_left_out_us) {
        leave_out(timeline, &bar);
        return;
    }
    bar.process = process_of(timeline->processes, event);
    bar.marks = (again ? MARK_AGAIN : 0) | (event_number(event, FIELD_EAGER) ? MARK_EAGER : 0) |
                (event_number(event, FIELD_USED_PERSISTENT_CACHE) ? MARK_CACHED : 0);
    for (size_t t = 0; t < ARRAY_LENGTH(text_fields); t++)
        bar.texts[t] = intern(timeline, text_of(event, text_fields[t]));
    timeline->bars[timeline->n_bars++] = bar;
}

void timeline_init(struct timeline *timeline)
{
    *timeline = (struct timeline){{see},
                                  table_allocate(BARS_CAPACITY * sizeof *timeline->bars),
                                  .processes = json_object(),
                                  .texts = json_object(),
                                  .longest_left_out_us = -1};
}

static void append(json_t *columns, const char *column, int64_t number)
{
    json_array_append_new(table_list(columns, column), json_integer(number));
}

/* Each text once, and for each bar which it has; nothing for them if all have the same. */
static json_t *text_column(struct timeline *timeline, size_t t)
{
    AUTO(json_decref) json_t *known = json_object();
    json_t *values = json_array(), *indexes = json_array();
    for (size_t i = 0; i < timeline->n_bars; i++) {
        AUTO(json_decref) json_t *text = timeline->bars[i].texts[t];
        const char *key = json_string_value(text);
        json_t *index = json_object_get(known, key);
        if (!index) {
            index = json_integer((json_int_t)json_array_size(values));
            json_object_set_new_nocheck(known, key, index);
            json_array_append(values, text);
        }
        json_array_append(indexes, index);
    }
    if (json_array_size(values) == 1)
        json_array_clear(indexes);
    return json_pack("{soso}", "values", values, "indexes", indexes);
}

/* A start is given from the one before, which keeps the numbers short. */
static json_t *bar_columns(struct timeline *timeline, int64_t origin_us)
{
    json_t *columns = json_pack("{s[]s[]s[]s[]}", "gap_us", "length_us", "process", "marks");
    for (size_t i = 0; i < timeline->n_bars; i++) {
        const struct bar *bar = &timeline->bars[i];
        append(columns, "gap_us", bar->span.start_us - (i ? bar[-1].span.start_us : origin_us));
        append(columns, "length_us", length_of(bar));
        append(columns, "process", bar->process);
        append(columns, "marks", bar->marks);
    }
    for (size_t t = 0; t < ARRAY_LENGTH(text_fields); t++)
        json_object_set_new(columns, fields[text_fields[t]].name, text_column(timeline, t));
    return columns;
}

static json_t *curve_columns(const struct spans *spans, int64_t origin_us)
{
    json_t *columns = json_pack("{s[]s[]s[]}", "gap_us", "length_us", "covered_us");
    size_t group = (spans->length + CURVE_MAX_STEPS - 1) / CURVE_MAX_STEPS;
    int64_t before_us = origin_us;
    for (size_t first = 0; first < spans->length; first += group) {
        size_t end = MIN(first + group, spans->length);
        int64_t start_us = spans->items[first].start_us, covered_us = 0;
        for (size_t i = first; i < end; i++)
            covered_us += spans->items[i].end_us - spans->items[i].start_us;
        append(columns, "gap_us", start_us - before_us);
        append(columns, "length_us", spans->items[end - 1].end_us - start_us);
        append(columns, "covered_us", covered_us);
        before_us = start_us;
    }
    return columns;
}

json_t *timeline_finish(struct timeline *timeline, const json_t *study, const Wire__Query *query)
{
    keep_longest(timeline);
    qsort(timeline->bars, timeline->n_bars, sizeof *timeline->bars, earliest_first);
    /* A producer's compile time may reach back before the epoch, where a gap would overflow. */
    for (size_t i = 0; i < timeline->n_bars; i++)
        timeline->bars[i].span.start_us = MAX(timeline->bars[i].span.start_us, 0);
    struct span window = {query->since_us, query->until_us ?: INT64_MAX};
    spans_settle(&timeline->compiling, window);

    const json_t *run = json_object_get(study, "run");
    int64_t origin_us = MAX(table_number(run, "started_us"), query->since_us);
    json_t *data = json_pack("{sososo}", "bars", bar_columns(timeline, origin_us), "curve",
                             curve_columns(&timeline->compiling, origin_us), "processes",
                             table_sorted(timeline->processes, ""));
    table_add(data, "origin_us", origin_us);
    table_add(data, "bars_left_out", timeline->left_out.count);
    table_add(data, "bars_left_out_us", timeline->left_out.compile_time_us);
    table_add(data, "longest_left_out_us", timeline->longest_left_out_us);

    spans_finish(&timeline->compiling, window);
    json_decref(timeline->processes);
    json_decref(timeline->texts);
    free(timeline->bars);
    return data;
}
