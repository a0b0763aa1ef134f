/*
 * An event as the daemon, the store and the command see it, and the one table of its fields.
 * Filters, formats, replies and the store's statements are all driven by this table.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "proto/bounds.h"

/* These numbers are stored. */
enum event_kind {
    KIND_UNKNOWN = 0, /* from a newer producer */
    KIND_COMPILATION = 1,
    KIND_REMARK = 2,
    KIND_CLUSTERING = 3,
    KIND_LOSS = 4,
    KIND_PASS = 5,
    KIND_REGISTRY = 6,
    KIND_JIT_LEVEL = 7,
    KIND_HOOK = 8,
    KIND_COMPILATION_START = 9,
    KIND_COUNT
};

/* Those about a compiler's insides, which readers show only when they are asked for. */
static inline bool kind_is_on_request(enum event_kind kind)
{
    return kind >= KIND_PASS;
}

/* These numbers are stored. */
enum process_state {
    PROCESS_RUNNING = 0,
    PROCESS_COMPLETE = 1,   /* all that it broadcast is stored, or counted as lost */
    PROCESS_INCOMPLETE = 2, /* its last events may be missing */
};

enum field_type {
    TYPE_INTEGER,
    TYPE_BOOLEAN,
    TYPE_TIME, /* microseconds since the epoch */
    TYPE_HEX,
    TYPE_ENUM,
    TYPE_TEXT,
    TYPE_JSON,
};

/* What a field belongs to. Events share the first three, in the store and in replies. */
enum field_home {
    HOME_PROCESS,
    HOME_SUBJECT, /* what the event is about */
    HOME_SCOPE,   /* where in the program it happened */
    HOME_EVENT,
    HOME_COUNT
};

enum {
    MEASURES_PER_EVENT = 3,
};

/* In the order of output. */
enum field_id {
    FIELD_ID,
    FIELD_PRODUCER,
    FIELD_SEQ,
    FIELD_TIME,
    FIELD_KIND,
    FIELD_RUN,
    FIELD_HOST,
    FIELD_RANK,
    FIELD_PID,
    FIELD_TID,
    FIELD_UID,
    FIELD_PROGRAM,
    FIELD_FRAMEWORK,
    FIELD_ANNOTATION,
    FIELD_NAME,
    FIELD_SITE,
    FIELD_COMPILE_COUNT,
    FIELD_COMPILE_TIME_US,
    FIELD_CUMULATIVE_COMPILE_TIME_US,
    FIELD_USED_PERSISTENT_CACHE,
    FIELD_CLUSTER_NAME,
    FIELD_DEFINITION,
    FIELD_EAGER,
    FIELD_SIGNATURE,
    FIELD_CAUSE,
    FIELD_DETAIL,
    FIELD_CHANGES,
    FIELD_PHASES,
    FIELD_CACHE_KEY,
    FIELD_NOT_CACHED,
    FIELD_WARNING,
    FIELD_DEBUG_INFORMATION,
    FIELD_COUNT,
    FIELD_GLOBAL_JIT_LEVEL,
    FIELD_CPU_GLOBAL_JIT_ENABLED,
    FIELD_CLUSTERED_NODE_COUNT,
    FIELD_UNCLUSTERED_NODE_COUNT,
    FIELD_CLUSTERS,
    FIELD_UNCLUSTERED_OP_HISTOGRAM,
    FIELD_EXCLUSIONS,
    FIELD_PIPELINE,
    FIELD_MODULE,
    FIELD_DURATION_US,
    FIELD_NESTED_US,
    FIELD_CHANGED,
    FIELD_DUMP,
    FIELD_ERROR,
    FIELD_SINGLE_GPU_JIT_LEVEL,
    FIELD_GENERAL_JIT_LEVEL,
    FIELD_CPU_NEEDS_OPT_IN,
    FIELD_REGISTRY,
    FIELD_DROPPED,
    FIELD_CLUSTER_COUNT,
    FIELD_RUN_NAME,
    FIELD_FRAMEWORK_VERSION,
    FIELD_FLAGS,
    FIELD_COMMAND,

    /* Only a process's row has these. Its `time` is its start, and `duration_us` its length. */
    FIELD_STATE,
    FIELD_EXIT_STATUS,
    FIELD_EVICTED,
    N_FIELDS
};

struct field {
    const char *name;
    enum field_type type;
    enum field_home home;
    bool unlisted;                          /* filters and totals know it; JSON and CSV omit it */
    const ProtobufCEnumDescriptor *choices; /* of an enum */
    struct {
        enum event_kind kind;
        int slot; /* from 1 to MEASURES_PER_EVENT */
    } measure;    /* a number of one kind's events, which the store keeps in the event's own row */
    size_t max_bytes; /* of text, if that is not NAME_MAX_BYTES */
};

extern const struct field fields[N_FIELDS];

/* Past this, text is cut. */
static inline size_t field_max_bytes(enum field_id id)
{
    return fields[id].max_bytes ?: NAME_MAX_BYTES;
}

typedef uint64_t field_set;
_Static_assert(N_FIELDS < 64, "a field_set has a bit for each field");

#define FIELD_BIT(id) ((field_set)1 << (id))
#define ALL_FIELDS (FIELD_BIT(N_FIELDS) - 1)
#define EVENT_FIELDS (FIELD_BIT(FIELD_STATE) - 1)
#define FOR_EACH_FIELD(id, set)                                                                 \
    for (field_set id##_left = (set), id; id##_left && (id = __builtin_ctzll(id##_left), true); \
         id##_left &= id##_left - 1)

/* Sets derived from the table. */
extern struct field_sets {
    field_set home[HOME_COUNT];
    field_set measures[KIND_COUNT];
    field_set text; /* TYPE_TEXT and TYPE_JSON */
    field_set json;
    field_set listed;
} field_sets;

static inline bool field_is_text(field_set id)
{
    return field_sets.text & FIELD_BIT(id);
}

/* Returns the id of a field, in any letter case, or -1. */
int field_among(field_set set, const char *name);

/* The same for a field of an event, or -EINVAL. */
int field_find(const char *name, struct error *error);

/* Reads the value of a field that is not text, as the command prints it. */
int field_parse(enum field_id id, const char *text, int64_t *number, struct error *error);

/* The name of an enum's value, or NULL for one from a newer producer. */
const char *field_choice(enum field_id id, int64_t number);

/* Text is borrowed, ends in a NUL and holds no other. */
struct value {
    const char *text;
    union {
        int64_t number;
        size_t length;
    };
};

struct event_view {
    field_set present; /* the other values are undefined */
    struct value values[N_FIELDS];
};

static inline bool event_has(const struct event_view *event, enum field_id id)
{
    return event->present & FIELD_BIT(id);
}

static inline int64_t event_number(const struct event_view *event, enum field_id id)
{
    return event_has(event, id) ? event->values[id].number : 0;
}

static inline const char *event_text(const struct event_view *event, enum field_id id)
{
    return event_has(event, id) ? event->values[id].text : "";
}

static inline void event_set_number(struct event_view *event, enum field_id id, int64_t number)
{
    event->present |= FIELD_BIT(id);
    event->values[id].number = number;
}

/* Empty text is no value. */
static inline void event_set_text(struct event_view *event, enum field_id id, const char *text,
                                  size_t length)
{
    event->present = length ? event->present | FIELD_BIT(id) : event->present & ~FIELD_BIT(id);
    event->values[id] = (struct value){.text = text, .length = length};
}

/* What a set of events adds up to. A merged remark counts as often as it was broadcast. */
struct tally {
    int64_t count;
    int64_t compile_time_us;
};

static inline struct tally event_tally(const struct event_view *event)
{
    return (struct tally){event_number(event, FIELD_COUNT) ?: 1,
                          event_number(event, FIELD_COMPILE_TIME_US)};
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b < 0 ? INT64_MIN : INT64_MAX;
}

static inline void tally_add(struct tally *total, struct tally part)
{
    total->count = saturating_add(total->count, part.count);
    total->compile_time_us = saturating_add(total->compile_time_us, part.compile_time_us);
}
