#include "client/cli/top/logbook.h"

#include "base/clock.h"
#include "base/hash.h"
#include "proto/xla.pb-c.h"

/* At each limit, what was heard of longest ago makes room. */
enum {
    FUNCTIONS_MAX = 256,
    STORMS_MAX = 16,
    REMARKS_MAX = 16,
};

#define TEXT_FORMAT "%.400s"

/* How often the functions of one name compile. */
struct pace {
    UT_hash_handle hh;
    uint64_t key;
    struct tally tally;
    struct rate rate;
    int64_t last_us;
    json_t *storm; /* its texts, once it is one */
};

struct logbook *logbook_new(int64_t window_us)
{
    /* The stretches are left untouched, and take no memory until they are used. */
    struct logbook *logbook = table_allocate(sizeof *logbook);
    memset(logbook, 0, offsetof(struct logbook, busy.stretches));
    logbook->window_us = window_us;
    logbook->remarks = json_object();
    return logbook;
}

void logbook_free(struct logbook *logbook)
{
    if (!logbook)
        return;
    for (struct pace *pace = logbook->storms; pace; pace = pace->hh.next)
        json_decref(pace->storm);
    HASH_FREE_ALL(logbook->storms);
    HASH_FREE_ALL(logbook->functions);
    json_decref(logbook->remarks);
    free(logbook);
}

int64_t logbook_time_of(const struct event_view *event)
{
    int64_t now_us = realtime_us();
    return MIN(MAX(event_number(event, FIELD_TIME), 0), now_us);
}

static void copy_cut(json_t *row, const struct event_view *event, field_set texts)
{
    FOR_EACH_FIELD(id, event->present & texts)
        json_object_set_new(row, fields[id].name, table_format(TEXT_FORMAT, event_text(event, id)));
}

static struct pace *take_out(struct pace **table, uint64_t key)
{
    struct pace *pace;
    HASH_FIND(hh, *table, &key, sizeof key, pace);
    if (pace)
        HASH_DEL(*table, pace);
    return pace;
}

/* The caller gives it to put_back(). */
static struct pace *take_pace(struct logbook *logbook, const struct event_view *event)
{
    uint64_t key = table_digest(event, FIELD_NAME, 0);
    struct pace *pace = take_out(&logbook->storms, key) ?: take_out(&logbook->functions, key);
    if (!pace)
        *(pace = table_allocate(sizeof *pace)) = (struct pace){.key = key};
    pace->last_us = MAX(pace->last_us, logbook_time_of(event));
    return pace;
}

static void put_back(struct logbook *logbook, struct pace *pace)
{
    struct pace **table = pace->storm ? &logbook->storms : &logbook->functions;
    if (HASH_COUNT(*table) == (pace->storm ? STORMS_MAX : FUNCTIONS_MAX)) {
        AUTO(free) struct pace *oldest = take_out(table, (*table)->key);
        json_decref(oldest->storm);
    }
    HASH_ADD(hh, *table, key, sizeof pace->key, pace);
}

static void add_compilation(struct logbook *logbook, const struct event_view *event)
{
    int64_t end_us = logbook_time_of(event);
    struct tally one = {1, MAX(event_number(event, FIELD_COMPILE_TIME_US), 0)};
    tally_add(&logbook->compilations, one);
    rate_add(&logbook->rate, logbook->window_us, end_us);
    busy_add(&logbook->busy, (struct span){MAX(end_us - one.compile_time_us, 0), end_us});

    struct pace *pace = take_pace(logbook, event);
    tally_add(&pace->tally, one);
    rate_add(&pace->rate, logbook->window_us, end_us);
    if (pace->storm)
        copy_cut(pace->storm, event, FIELD_BIT(FIELD_DETAIL));
    put_back(logbook, pace);
}

static void add_storm(struct logbook *logbook, const struct event_view *remark)
{
    struct pace *pace = take_pace(logbook, remark);
    pace->storm = pace->storm ?: json_object();
    copy_cut(pace->storm, remark, FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_SITE));
    json_object_set_new(pace->storm, "detail",
                        table_format(TEXT_FORMAT, event_text(remark, FIELD_DEBUG_INFORMATION)));
    put_back(logbook, pace);
}

static void add_remark(json_t *remarks, const struct event_view *event)
{
    uint64_t digest = table_digest(event, FIELD_NAME, (uint64_t)event_number(event, FIELD_WARNING));
    const char *key = (const char *)&digest;
    json_t *row = json_incref(json_object_getn(remarks, key, sizeof digest)) ?: json_object();
    json_object_deln(remarks, key, sizeof digest);
    if (json_object_size(remarks) == REMARKS_MAX)
        json_object_deln(remarks, json_object_iter_key(json_object_iter(remarks)), sizeof digest);
    json_object_setn_new_nocheck(remarks, key, sizeof digest, row);

    table_copy(row, event, FIELD_BIT(FIELD_WARNING));
    copy_cut(row, event,
             FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_SITE) | FIELD_BIT(FIELD_DEBUG_INFORMATION));
    table_add(row, "count", event_tally(event).count);
    json_object_set_new(row, "last_us", json_integer(logbook_time_of(event)));
}

void logbook_add(struct logbook *logbook, const struct event_view *event)
{
    int64_t kind = event_number(event, FIELD_KIND);
    if (kind == KIND_COMPILATION)
        add_compilation(logbook, event);
    else if (kind == KIND_LOSS)
        logbook->dropped = saturating_add(logbook->dropped, event_number(event, FIELD_DROPPED));
    else if (kind == KIND_REMARK &&
             event_number(event, FIELD_WARNING) == XLA__REMARK__WARNING__RECOMPILE_STORM)
        add_storm(logbook, event);
    else if (kind == KIND_REMARK)
        add_remark(logbook->remarks, event);
}

static json_t *prepend_copy(json_t *rows, json_t *texts, int64_t last_us, int64_t now_us)
{
    json_t *row = json_copy(texts);
    json_object_set_new(row, "last_us", json_integer(last_us));
    table_add(row, "age_us", MAX(now_us - last_us, 0));
    json_array_insert_new(rows, 0, row);
    return row;
}

json_t *logbook_storms(const struct logbook *logbook, int64_t now_us)
{
    json_t *rows = json_array();
    for (const struct pace *pace = logbook->storms; pace; pace = pace->hh.next) {
        json_t *row = prepend_copy(rows, pace->storm, pace->last_us, now_us);
        table_add(row, "compilations", pace->tally.count);
        table_add(row, "compile_time_us", pace->tally.compile_time_us);
        table_add(row, "recent_compilations", rate_count(&pace->rate, logbook->window_us, now_us));
    }
    return rows;
}

json_t *logbook_remarks(const struct logbook *logbook, int64_t now_us)
{
    const char *key;
    json_t *rows = json_array(), *remark;
    json_object_foreach(logbook->remarks, key, remark)
        prepend_copy(rows, remark, table_number(remark, "last_us"), now_us);
    return rows;
}
