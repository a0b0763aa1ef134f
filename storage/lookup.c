#include "storage/lookup.h"

#include <errno.h>

#include "storage/fragment.h"
#include "storage/registry.h"

/* A table's own columns, in the order that store.c gives them. */
enum {
    COLUMN_ID,
    COLUMN_PROCESS,
    COLUMN_FIRST_SEQ,
    COLUMN_FIRST_US,
    COLUMN_TOTAL_COUNT,
    COLUMN_TOTAL_COMPILE_TIME,
};

enum {
    NEAR_IDS = 8,
};

static struct entry *find(struct lookup *lookup, enum field_home home, int64_t id)
{
    struct entry **recent = &lookup->recent[home][(uint64_t)id % LOOKUP_RECENT];
    if (*recent && (*recent)->id == id)
        return *recent;
    if (id > lookup->highest_id[home])
        return NULL;
    HASH_FIND(hh, lookup->tables[home], &id, sizeof id, *recent);
    return *recent;
}

static void read_fields(struct lookup *lookup, sqlite3_stmt *row, field_set set,
                        struct event_view *event)
{
    int column = sqlite3_column_count(row) - __builtin_popcountll(set);
    event->present = 0;
    FOR_EACH_FIELD(id, set) {
        sqlite3_value *value = sqlite3_column_value(row, column++);
        if (sqlite3_value_type(value) == SQLITE_NULL)
            continue;
        if (id == FIELD_REGISTRY) {
            /* It is large, and most queries are for other kinds. */
            if (filter_passes(&lookup->filter, event, FIELD_BIT(FIELD_KIND)))
                registry_load(&lookup->store->db, sqlite3_value_int64(value), event);
        } else if (field_is_text(id)) {
            const char *text = (const char *)sqlite3_value_text(value) ?: "";
            event_set_text(event, id, text, strlen(text));
        } else {
            event_set_number(event, id, sqlite3_value_int64(value));
        }
    }
}

struct entry *lookup_take(struct lookup *lookup, enum field_home home, sqlite3_stmt *row)
{
    int64_t id = db_number(row, COLUMN_ID);
    struct entry *entry = find(lookup, home, id);
    if (entry)
        return entry;

    struct event_view event;
    read_fields(lookup, row, field_sets.home[home], &event);
    size_t size = sizeof *entry + fragment_size(&event, ALL_FIELDS);
    entry = malloc(size);
    if (!entry) {
        db_fail(&lookup->store->db, -ENOMEM, "out of memory");
        return NULL;
    }
    *entry = (struct entry){.id = id, .home = home, .process = db_number(row, COLUMN_PROCESS)};
    if (home == HOME_SUBJECT) {
        entry->first_seq = db_number(row, COLUMN_FIRST_SEQ);
        entry->first_us = db_number(row, COLUMN_FIRST_US);
    }
    fragment_write(entry->fragment, &event, ALL_FIELDS);
    HASH_ADD(hh, lookup->tables[home], id, sizeof id, entry);
    lookup->size_bytes[home] += size;
    lookup->highest_id[home] = MAX(lookup->highest_id[home], id);
    return entry;
}

sqlite3_stmt *lookup_select(struct lookup *lookup, enum field_home home, int64_t low, int64_t high)
{
    return db_select(&lookup->store->db, lookup->store->select_sql[home], low, high);
}

struct tally lookup_summary(sqlite3_stmt *row)
{
    return (struct tally){db_number(row, COLUMN_TOTAL_COUNT),
                          db_number(row, COLUMN_TOTAL_COMPILE_TIME)};
}

/* Where events share no text, each needs the row after the last, and a step is quicker than a seek.
 */
static sqlite3_stmt *move_to(struct lookup *lookup, enum field_home home, int64_t id)
{
    struct db *db = &lookup->store->db;
    sqlite3_stmt *row = lookup->last_selected[home];
    int64_t at = row && sqlite3_stmt_busy(row) ? db_number(row, COLUMN_ID) : INT64_MAX;
    if (at < id && (uint64_t)id - (uint64_t)at <= NEAR_IDS && db_next(db, row) &&
        db_number(row, COLUMN_ID) == id)
        return row;
    row = lookup->last_selected[home] = lookup_select(lookup, home, id, INT64_MAX);
    return db_next(db, row) && db_number(row, COLUMN_ID) == id ? row : NULL;
}

struct entry *lookup_get(struct lookup *lookup, enum field_home home, int64_t id)
{
    struct entry *entry = find(lookup, home, id);
    if (entry)
        return entry;
    sqlite3_stmt *row = move_to(lookup, home, id);
    if (row)
        return lookup_take(lookup, home, row);
    db_fail(&lookup->store->db, -EBADMSG, "an event refers to a row that is missing");
    return NULL;
}

static bool is_in_run(const struct lookup *lookup, const struct event_view *process)
{
    const char *run = lookup->run.id.text;
    if (!*run)
        return true;
    bool same_id = strcmp(event_text(process, FIELD_RUN), run) == 0;
    if (lookup->run_awaited)
        return same_id || strcmp(event_text(process, FIELD_RUN_NAME), run) == 0;
    const char *name = lookup->run.name.text;
    return same_id && event_number(process, FIELD_UID) == lookup->run.uid &&
           (!*name || strcmp(event_text(process, FIELD_RUN_NAME), name) == 0);
}

static enum verdict judge_fields(struct lookup *lookup, const struct entry *entry)
{
    field_set set = field_sets.home[entry->home];
    struct event_view event = {0};
    fragment_read(entry->fragment, &event, set);

    if (entry->home == HOME_PROCESS) {
        const struct viewer *viewer = &lookup->viewer;
        bool visible = viewer->sees_all || event_number(&event, FIELD_UID) == viewer->uid;
        return visible && is_in_run(lookup, &event) && filter_passes(&lookup->filter, &event, set)
                   ? VERDICT_PASSES
                   : VERDICT_FAILS;
    }
    if (!filter_passes(&lookup->filter, &event, set))
        return VERDICT_FAILS;
    int found = filter_finds(&lookup->filter, &event, set);
    if (found < 0)
        db_fail(&lookup->store->db, found, "the pattern takes too long to match; simplify it");
    return found > 0 ? VERDICT_FOUND : VERDICT_PASSES;
}

static enum verdict judge_once(struct lookup *lookup, struct entry *entry)
{
    if (entry && entry->verdict == VERDICT_OPEN)
        entry->verdict = judge_fields(lookup, entry);
    return entry ? entry->verdict : VERDICT_FAILS;
}

enum verdict lookup_judge(struct lookup *lookup, struct entry *entry)
{
    if (entry && entry->home != HOME_PROCESS &&
        judge_once(lookup, lookup_get(lookup, HOME_PROCESS, entry->process)) == VERDICT_FAILS)
        return VERDICT_FAILS;
    return judge_once(lookup, entry);
}

void lookup_rest(struct lookup *lookup)
{
    memset((void *)lookup->last_selected, 0, sizeof lookup->last_selected);
}

void lookup_forget(struct lookup *lookup, enum field_home home)
{
    if (!lookup->tables[home])
        return;
    HASH_FREE_ALL(lookup->tables[home]);
    memset(lookup->recent[home], 0, sizeof lookup->recent[home]);
    lookup->size_bytes[home] = 0;
    lookup->highest_id[home] = 0;
}
