/*
 * The processes, subjects and scopes that one scan has met, with the filter's verdict on each. A
 * verdict is reached only when it is asked for, and a subject's only once its process has passed:
 * so a pattern never runs on text that the viewer may not see. Failures stick to the store's db.
 */
#pragma once

#include "base/hash.h"
#include "storage/catalog.h"
#include "storage/filter.h"

enum verdict {
    VERDICT_OPEN,
    VERDICT_FAILS,
    VERDICT_PASSES, /* the conditions; the pattern must be found elsewhere */
    VERDICT_FOUND,  /* the pattern too */
};

struct entry {
    UT_hash_handle hh;
    int64_t id;
    enum field_home home;
    enum verdict verdict;
    int64_t process, first_seq, first_us; /* as far as its table has them */
    struct tally counted;                 /* for totals: not yet passed on */
    uint8_t fragment[];
};

enum {
    LOOKUP_RECENT = 512,
};

struct lookup {
    struct store *store;
    struct viewer viewer;
    struct filter filter;
    struct run run;   /* no restriction while its id is empty */
    bool run_awaited; /* it has not started, so its name matches too, and any user */
    struct entry *tables[HOME_EVENT];
    struct entry *recent[HOME_EVENT][LOOKUP_RECENT]; /* by id, ahead of the tables */
    size_t size_bytes[HOME_EVENT];
    int64_t highest_id[HOME_EVENT];
    sqlite3_stmt *last_selected[HOME_EVENT]; /* by lookup_get(), in this step */
};

/* NULL after a failure. Entries live until their home is forgotten. */
struct entry *lookup_get(struct lookup *lookup, enum field_home home, int64_t id);

/* The rows of a range of ids, for lookup_take(). Do not lookup_get() in that home meanwhile. */
sqlite3_stmt *lookup_select(struct lookup *lookup, enum field_home home, int64_t low, int64_t high);
struct entry *lookup_take(struct lookup *lookup, enum field_home home, sqlite3_stmt *row);

/* The sum of the events of the subject in this row. */
struct tally lookup_summary(sqlite3_stmt *row);

/* A NULL entry fails, and so does one whose process does. */
enum verdict lookup_judge(struct lookup *lookup, struct entry *entry);

/* Call it as each step ends: the store may be opened anew before the next. */
void lookup_rest(struct lookup *lookup);

void lookup_forget(struct lookup *lookup, enum field_home home);
