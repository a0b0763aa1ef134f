#include "client/cli/metrics/activity.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "client/cli/metrics/exposition.h"

/* One job's nonsense must not fill a sum that everyone shares. */
#define COMPILE_TIME_MAX_US (US_PER_S * 24 * 3600)

enum {
    CHOICE_OTHER = ACTIVITY_CHOICES_MAX - 1, /* from a newer producer */
    CHOICE_EAGER = ACTIVITY_CHOICES_MAX - 2, /* a single op, for which new shapes are no fault */
    LABELS_MAX_BYTES = 128,
};

static const char *const frameworks[ACTIVITY_FRAMEWORKS] = {ACTIVITY_FRAMEWORK_LABELS};

static const struct {
    int64_t up_to_us;
    const char *label;
} buckets[ACTIVITY_BUCKETS] = {
    {US_PER_S / 100, "0.01"}, {US_PER_S / 10, "0.1"},    {US_PER_S, "1"},
    {US_PER_S * 5, "5"},      {US_PER_S * 15, "15"},     {US_PER_S * 60, "60"},
    {US_PER_S * 300, "300"},  {US_PER_S * 1800, "1800"}, {INT64_MAX, "+Inf"},
};

static unsigned count_choices(enum field_id field)
{
    return MIN(fields[field].choices->n_values, CHOICE_EAGER);
}

static unsigned choice_of(const struct event_view *event, enum field_id field)
{
    for (unsigned i = 0; i < count_choices(field); i++)
        if (fields[field].choices->values[i].value == event_number(event, field))
            return i;
    return CHOICE_OTHER;
}

/* NULL for a place that is not used. */
static const char *choice_label(enum field_id field, unsigned i)
{
    if (i < count_choices(field))
        return fields[field].choices->values[i].name;
    return i == CHOICE_OTHER ? "other" : i == CHOICE_EAGER && field == FIELD_CAUSE ? "eager" : NULL;
}

void activity_add(struct activity *activity, const struct event_view *event)
{
    if (event_number(event, FIELD_KIND) == KIND_REMARK) {
        int64_t *count = &activity->remarks[choice_of(event, FIELD_WARNING)];
        *count = saturating_add(*count, MAX(event_tally(event).count, 0));
        return;
    }
    size_t framework = 0, bucket = 0;
    while (framework + 1 < ACTIVITY_FRAMEWORKS &&
           strcmp(event_text(event, FIELD_FRAMEWORK), frameworks[framework]) != 0)
        framework++;
    int64_t time_us = MIN(MAX(event_tally(event).compile_time_us, 0), COMPILE_TIME_MAX_US);
    while (time_us > buckets[bucket].up_to_us)
        bucket++;

    struct compilations *own = &activity->by_framework[framework];
    own->by_cause[event_number(event, FIELD_EAGER) ? CHOICE_EAGER
                                                   : choice_of(event, FIELD_CAUSE)]++;
    own->by_duration[bucket]++;
    own->time_us = saturating_add(own->time_us, time_us);
    own->cache_hits += event_number(event, FIELD_USED_PERSISTENT_CACHE) != 0;
    own->failures += event_has(event, FIELD_ERROR);
}

/* `name` may be NULL, for no second label. */
static void print_sample(FILE *out, const struct metric *metric, size_t framework, const char *name,
                         const char *value, int64_t number)
{
    char labels[LABELS_MAX_BYTES];
    int length = snprintf(labels, sizeof labels, "framework=\"%s\"", frameworks[framework]);
    if (name)
        snprintf(labels + length, sizeof labels - (size_t)length, ",%s=\"%s\"", name, value);
    exposition_sample(out, metric, labels, number);
}

static void print_durations(const struct activity *activity, FILE *out)
{
#define DURATION "compile_duration_seconds"
    exposition_begin(out,
                     &(struct metric){DURATION, "How long compilations took.", METRIC_HISTOGRAM});
    for (size_t f = 0; f < ACTIVITY_FRAMEWORKS; f++) {
        const struct compilations *own = &activity->by_framework[f];
        int64_t count = 0;
        for (size_t i = 0; i < ACTIVITY_BUCKETS; i++) {
            count += own->by_duration[i];
            print_sample(out, &(struct metric){DURATION "_bucket"}, f, "le", buckets[i].label,
                         count);
        }
        print_sample(out, &(struct metric){DURATION "_sum", .form = METRIC_US}, f, NULL, NULL,
                     own->time_us);
        print_sample(out, &(struct metric){DURATION "_count"}, f, NULL, NULL, count);
    }
}

void activity_print(const struct activity *activity, FILE *out)
{
    static const struct metric compilations = {"compilations_total",
                                               "Compilations, by why they were needed."},
                               hits = {"persistent_cache_hits_total",
                                       "Compilations that the persistent cache answered."},
                               failures = {"compilation_failures_total",
                                           "Compilations that ended in an error."},
                               remarks = {"remarks_total",
                                          "Remarks of compilers, by their warning."};

    exposition_begin(out, &compilations);
    for (size_t f = 0; f < ACTIVITY_FRAMEWORKS; f++)
        for (unsigned i = 0; i < ACTIVITY_CHOICES_MAX; i++)
            if (choice_label(FIELD_CAUSE, i))
                print_sample(out, &compilations, f, "cause", choice_label(FIELD_CAUSE, i),
                             activity->by_framework[f].by_cause[i]);
    print_durations(activity, out);
    exposition_begin(out, &hits);
    for (size_t f = 0; f < ACTIVITY_FRAMEWORKS; f++)
        print_sample(out, &hits, f, NULL, NULL, activity->by_framework[f].cache_hits);
    exposition_begin(out, &failures);
    for (size_t f = 0; f < ACTIVITY_FRAMEWORKS; f++)
        print_sample(out, &failures, f, NULL, NULL, activity->by_framework[f].failures);

    exposition_begin(out, &remarks);
    for (unsigned i = 0; i < ACTIVITY_CHOICES_MAX; i++) {
        if (!choice_label(FIELD_WARNING, i))
            continue;
        char labels[LABELS_MAX_BYTES];
        snprintf(labels, sizeof labels, "warning=\"%s\"", choice_label(FIELD_WARNING, i));
        exposition_sample(out, &remarks, labels, activity->remarks[i]);
    }
}
