#include "client/lib/explain/difference.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "proto/change.h"

enum {
    DESCRIBED_CHANGES = 3,
    WHOLE = -1, /* in place of an axis */
};

/*
 * One that comes earlier can bring the later ones about: a setting changes every dtype, and a
 * static length follows a shape.
 */
static const enum xlact_cause precedence[] = {XLACT_CAUSE_CONFIG, XLACT_CAUSE_STRUCTURE,
                                              XLACT_CAUSE_SHAPE,  XLACT_CAUSE_DTYPE,
                                              XLACT_CAUSE_VALUE,  XLACT_CAUSE_PLACEMENT};

/* Either term is NULL if its signature lacks it. */
struct finding {
    enum xlact_cause cause;
    const struct term *before, *after;
    int axis;
};

typedef void finding_taker(void *context, struct finding finding);

static void compare_arguments(const struct term *before, const struct term *after,
                              finding_taker *take, void *context)
{
    const struct xlact_argument *a = &before->it, *b = &after->it;
    if (!*a->dtype != !*b->dtype) {
        take(context, (struct finding){XLACT_CAUSE_STRUCTURE, before, after, WHOLE});
        return;
    }
    if (a->rank != b->rank)
        take(context, (struct finding){XLACT_CAUSE_SHAPE, before, after, WHOLE});
    for (size_t i = 0; a->rank == b->rank && i < a->rank; i++)
        if (a->shape[i] != b->shape[i])
            take(context, (struct finding){XLACT_CAUSE_SHAPE, before, after, (int)i});
    if (strcmp(a->dtype, b->dtype) != 0)
        take(context, (struct finding){XLACT_CAUSE_DTYPE, before, after, WHOLE});
    if (strcmp(a->value, b->value) != 0)
        take(context, (struct finding){XLACT_CAUSE_VALUE, before, after, WHOLE});
    if (strcmp(a->placement, b->placement) != 0)
        take(context, (struct finding){XLACT_CAUSE_PLACEMENT, before, after, WHOLE});
}

static void compare(const struct signature *before, const struct signature *after,
                    finding_taker *take, void *context)
{
    for (size_t i = 0, j = 0; i < before->length || j < after->length;) {
        const struct term *a = i < before->length ? before->by_key[i] : NULL;
        const struct term *b = j < after->length ? after->by_key[j] : NULL;
        if (a && b && a->key != b->key)
            *(a->key < b->key ? &b : &a) = NULL;
        i += a != NULL;
        j += b != NULL;

        if (a && b && a->content == b->content)
            continue;
        enum role role = (a ?: b)->role; // NOLINT(clang-analyzer-core.NullDereference): one is left
        if (a && b && role == ROLE_ARGUMENT)
            compare_arguments(a, b, take, context);
        else
            take(context,
                 (struct finding){role == ROLE_SETTING ? XLACT_CAUSE_CONFIG : XLACT_CAUSE_STRUCTURE,
                                  a, b, WHOLE});
    }
}

static const struct term *term_of(struct finding finding)
{
    return finding.after ?: finding.before;
}

static bool is_derived(struct finding finding)
{
    return *term_of(finding)->it.path == '<';
}

struct measure {
    uint32_t causes, count, derived_count;
};

static void measure_finding(void *context, struct finding finding)
{
    struct measure *measure = context;
    if (is_derived(finding)) {
        measure->derived_count++;
    } else {
        measure->causes |= 1u << finding.cause;
        measure->count++;
    }
}

uint64_t difference_distance(const struct signature *before, const struct signature *after)
{
    struct measure measure = {0};
    compare(before, after, measure_finding, &measure);

    /* Settings are few and shapes many: a backward pass follows the last one, not its forward. */
    uint64_t settings_differ = measure.causes >> XLACT_CAUSE_CONFIG & 1;
    return settings_differ << 60 | (uint64_t)__builtin_popcount(measure.causes) << 56 |
           (uint64_t)measure.count << 28 | measure.derived_count;
}

/* The findings that go first, out of all that it is shown. */
struct shortlist {
    const struct xlact_guard *guard;
    size_t count;
    struct finding best[CHANGES_MAX + 1];
};

static size_t rank_of(enum xlact_cause cause)
{
    size_t rank = 0;
    while (rank + 1 < ARRAY_LENGTH(precedence) && precedence[rank] != cause)
        rank++;
    return rank;
}

/* A leaf that came or went says more than its container's structure, so roles keep their order. */
static bool goes_before(struct finding a, struct finding b)
{
    if (is_derived(a) != is_derived(b))
        return is_derived(b);
    if (a.cause != b.cause)
        return rank_of(a.cause) < rank_of(b.cause);
    if (term_of(a)->role != term_of(b)->role)
        return term_of(a)->role < term_of(b)->role;
    return !a.after != !b.after ? a.after != NULL : term_of(a) < term_of(b);
}

/* "batch" holds "batch['x']" and "batch.x", and itself. "" holds everything. */
static bool holds(const char *outer, const char *inner)
{
    size_t length = strlen(outer);
    return !length || (strncmp(outer, inner, length) == 0 && strchr("[.", inner[length]));
}

static void consider(void *context, struct finding finding)
{
    struct shortlist *list = context;
    const struct xlact_guard *guard = list->guard;
    if (guard && (guard->cause != (int32_t)finding.cause ||
                  !holds(guard->path ?: "", term_of(finding)->it.path)))
        return;

    size_t place = MIN(list->count, CHANGES_MAX);
    for (; place > 0 && goes_before(finding, list->best[place - 1]); place--)
        list->best[place] = list->best[place - 1];
    list->best[place] = finding;
    list->count++;
}

static void describe_side(struct finding finding, const struct term *term, struct words words)
{
    if (!term)
        words_add(&words, finding.cause == XLACT_CAUSE_CONFIG ? "default" : "absent");
    else if (finding.axis != WHOLE && term->it.shape[finding.axis] < 0)
        words_add(&words, "?");
    else if (finding.axis != WHOLE)
        words_add(&words, "%" PRId64, term->it.shape[finding.axis]);
    else if (finding.cause == XLACT_CAUSE_SHAPE)
        term_describe_shape(term, &words);
    else if (finding.cause == XLACT_CAUSE_DTYPE)
        words_add(&words, "%s", term->it.dtype);
    else if (finding.cause == XLACT_CAUSE_PLACEMENT)
        words_add(&words, "%s", *term->it.placement ? term->it.placement : "unspecified");
    else if (finding.cause == XLACT_CAUSE_VALUE)
        words_add(&words, "%s", *term->it.value ? term->it.value : "any");
    else
        term_describe_type(term, &words);
}

void difference_find(struct difference *difference, const struct signature *before,
                     const struct signature *after, const struct xlact_guard *guard)
{
    struct shortlist list = {guard};
    compare(before, after, consider, &list);
    for (size_t i = 0; i < list.count && difference->count + i < CHANGES_MAX; i++) {
        struct finding finding = list.best[i];
        struct change *change = &difference->changes[difference->count + i];
        change->cause = finding.cause;
        snprintf(change->what, sizeof change->what, "%s", term_of(finding)->it.path);
        if (finding.axis != WHOLE)
            snprintf(change->where, sizeof change->where, "axis %d", (uint8_t)finding.axis);
        describe_side(finding, finding.before, WORDS_IN(change->before));
        describe_side(finding, finding.after, WORDS_IN(change->after));
    }
    difference->count += list.count;
}

void difference_add_guard(struct difference *difference, const struct xlact_guard *guard)
{
    if (difference->count++ >= CHANGES_MAX)
        return;
    struct change *change = &difference->changes[difference->count - 1];
    bool names_a_change = precedence[rank_of(guard->cause)] == (enum xlact_cause)guard->cause;
    change->cause = names_a_change && guard->path && *guard->path ? (enum xlact_cause)guard->cause
                                                                  : XLACT_CAUSE_GUARD;
    snprintf(change->what, sizeof change->what, "%s", guard->path ?: "");
    snprintf(change->after, sizeof change->after, "%s", guard->text ?: "");
}

void difference_describe(const struct difference *difference, struct words *words)
{
    for (size_t i = 0; i < MIN(difference->count, DESCRIBED_CHANGES); i++) {
        const struct change *change = &difference->changes[i];
        words_add(words, "%s", i ? "; " : "");
        change_describe(words, change->cause, change->what, change->where);
        if (*change->after)
            words_add(words, ": %s%s%s", change->before, *change->before ? " -> " : "",
                      change->after);
    }
    if (difference->count > DESCRIBED_CHANGES)
        words_add(words, "; and %zu more", difference->count - DESCRIBED_CHANGES);
}
