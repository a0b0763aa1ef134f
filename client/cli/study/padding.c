#include "client/cli/study/padding.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/units.h"
#include "client/cli/common/table.h"
#include "client/cli/study/buckets.h"
#include "client/cli/study/signatures.h"

enum {
    VARYING_AXES_MAX = 256,
    NAMED_ARGUMENTS = 4,
    ABSENT = -2,
};

/* One axis of one argument, through all the samples. */
struct axis {
    UT_hash_handle hh;
    uint64_t key;
    const char *path;
    int path_length, number;
    int64_t first_size;
    int64_t *sizes; /* by sample, if it varies */

    /* Axes that move together are padded together, as a batch's tokens and its mask are. */
    const struct axis *leader;
    int64_t offset;
    struct buckets buckets;
};

struct plan {
    const struct sample *samples;
    size_t n_samples;
    struct axis *axes;
    struct axis *varying[VARYING_AXES_MAX];
    size_t n_varying;
};

static struct signature_reader read_sample(const struct plan *plan, size_t i)
{
    return (struct signature_reader){plan->samples[i].signature};
}

static struct axis *axis_of(struct plan *plan, const struct signature_reader *array, size_t number)
{
    uint64_t key = XXH3_64bits_withSeed(array->path, array->path_length, number << 8 | array->rank);
    struct axis *axis;
    HASH_FIND(hh, plan->axes, &key, sizeof key, axis);
    if (axis)
        return axis;
    axis = table_allocate(sizeof *axis);
    *axis = (struct axis){.key = key,
                          .path = array->path,
                          .path_length = (int)array->path_length,
                          .number = (int)number,
                          .first_size = array->sizes[number]};
    HASH_ADD(hh, plan->axes, key, sizeof key, axis);
    return axis;
}

static void note_if_varying(struct plan *plan, struct axis *axis, int64_t size)
{
    if (axis->first_size < 0)
        axis->first_size = size;
    if (axis->sizes || size < 0 || size == axis->first_size || plan->n_varying == VARYING_AXES_MAX)
        return;
    axis->sizes = table_allocate(plan->n_samples * sizeof *axis->sizes);
    for (size_t i = 0; i < plan->n_samples; i++)
        axis->sizes[i] = ABSENT;
    plan->n_varying++;
}

static void find_axes(struct plan *plan)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < plan->n_samples; i++) {
            struct signature_reader array = read_sample(plan, i);
            while (signature_next_array(&array)) {
                for (size_t number = 0; number < array.rank; number++) {
                    struct axis *axis = axis_of(plan, &array, number);
                    if (pass == 0)
                        note_if_varying(plan, axis, array.sizes[number]);
                    else if (axis->sizes)
                        axis->sizes[i] = array.sizes[number];
                }
            }
        }
    }
    size_t count = 0;
    for (struct axis *axis = plan->axes; axis; axis = axis->hh.next)
        if (axis->sizes)
            plan->varying[count++] = axis;
    plan->n_varying = count;
}

static bool follows(const struct plan *plan, struct axis *axis, const struct axis *leader)
{
    bool known = false;
    for (size_t i = 0; i < plan->n_samples; i++) {
        if (axis->sizes[i] < 0)
            continue;
        int64_t offset = axis->sizes[i] - leader->sizes[i];
        if (leader->sizes[i] < 0 || (known && offset != axis->offset))
            return false;
        axis->offset = offset;
        known = true;
    }
    return true;
}

static int ascending(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static struct buckets choose_buckets(const struct plan *plan, const struct axis *axis)
{
    AUTO(free) int64_t *sizes = table_allocate(plan->n_samples * sizeof *sizes);
    memcpy(sizes, axis->sizes, plan->n_samples * sizeof *sizes);
    qsort(sizes, plan->n_samples, sizeof *sizes, ascending);
    size_t count = 0;
    for (size_t i = 0; i < plan->n_samples; i++)
        if (sizes[i] >= 0 && (count == 0 || sizes[count - 1] != sizes[i]))
            sizes[count++] = sizes[i];
    return count ? buckets_choose(sizes, count) : (struct buckets){0};
}

static void choose_all_buckets(struct plan *plan)
{
    for (size_t i = 0; i < plan->n_varying; i++) {
        struct axis *axis = plan->varying[i];
        for (size_t j = 0; j < i && !axis->leader; j++)
            if (!plan->varying[j]->leader && follows(plan, axis, plan->varying[j]))
                axis->leader = plan->varying[j];
        axis->buckets = axis->leader ? axis->leader->buckets : choose_buckets(plan, axis);
        for (size_t b = 0; axis->leader && b < axis->buckets.length; b++)
            axis->buckets.sizes[b] += axis->offset;
    }
}

struct replay {
    int64_t compilations, saved_us;
    double elements, padded_elements; /* of the arrays that vary */
};

/* Returns a digest of the signature that the sample would have had. */
static uint64_t pad_sample(struct plan *plan, size_t i, struct replay *replay)
{
    uint64_t digest = 0;
    struct signature_reader array = read_sample(plan, i);
    while (signature_next_array(&array)) {
        double elements = (double)array.copies, padded_elements = elements;
        bool varies = false;
        for (size_t number = 0; number < array.rank; number++) {
            const struct axis *axis = axis_of(plan, &array, number);
            varies |= axis->sizes != NULL;
            elements *= (double)llabs(array.sizes[number]);
            array.sizes[number] = buckets_fit(&axis->buckets, array.sizes[number]);
            padded_elements *= (double)llabs(array.sizes[number]);
        }
        replay->elements += varies ? elements : 0;
        replay->padded_elements += varies ? padded_elements : 0;
        digest = XXH3_64bits_withSeed(array.sizes, array.rank * sizeof *array.sizes, digest);
    }
    return digest ^ array.skeleton;
}

static struct replay replay_padded(struct plan *plan)
{
    struct replay replay = {0};
    AUTO(json_decref) json_t *compiled = json_object();
    for (size_t i = 0; i < plan->n_samples; i++) {
        const struct sample *sample = &plan->samples[i];
        const uint64_t key[] = {pad_sample(plan, i, &replay), (uint64_t)sample->process};
        if (json_object_getn(compiled, (const char *)key, sizeof key) && !sample->is_inevitable)
            replay.saved_us = saturating_add(replay.saved_us, sample->time_us);
        else
            replay.compilations++;
        json_object_setn_new_nocheck(compiled, (const char *)key, sizeof key, json_true());
    }
    return replay;
}

/* The same axis of several arguments, with the same buckets, is one row. */
static json_t *list_axes(const struct plan *plan)
{
    AUTO(json_decref) json_t *rows = json_object();
    for (size_t i = 0; i < plan->n_varying; i++) {
        const struct axis *axis = plan->varying[i];
        const int64_t key[] = {(int64_t)(axis->leader ?: axis)->key, axis->number,
                               axis->leader ? axis->offset : 0};
        json_t *row = json_object_getn(rows, (const char *)key, sizeof key);
        if (!row) {
            row = json_pack("{s[]si}", "arguments", "axis", axis->number);
            json_object_setn_new_nocheck(rows, (const char *)key, sizeof key, row);
            for (size_t b = 0; b < axis->buckets.length; b++)
                json_array_append_new(table_list(row, "buckets"),
                                      json_integer(axis->buckets.sizes[b]));
        }
        json_array_append_new(table_list(row, "arguments"),
                              table_format("%.*s", axis->path_length, axis->path));
    }
    return table_sorted(rows, "");
}

static void describe_axis(struct words *words, const json_t *row)
{
    const json_t *arguments = json_object_get(row, "arguments");
    const json_t *buckets = json_object_get(row, "buckets");
    size_t n_arguments = json_array_size(arguments), n_buckets = json_array_size(buckets);
    words_add(words, "axis %" PRId64 " of ", table_number(row, "axis"));
    for (size_t i = 0; i < MIN(n_arguments, NAMED_ARGUMENTS); i++)
        words_add(words, "%s`%s`", list_joint(i, n_arguments, " and "),
                  json_string_value(json_array_get(arguments, i)));
    if (n_arguments > NAMED_ARGUMENTS)
        words_add(words, " and %zu more", n_arguments - NAMED_ARGUMENTS);
    words_add(words, " to ");
    for (size_t i = 0; i < n_buckets; i++)
        words_add(words, "%s%lld", list_joint(i, n_buckets, " or "),
                  json_integer_value(json_array_get(buckets, i)));
}

static json_t *conclude(const struct plan *plan, struct replay replay, bool partial, bool of_one)
{
    json_t *axes = list_axes(plan);
    double growth = replay.elements > 0 ? replay.padded_elements / replay.elements - 1 : 0;
    int64_t percent = growth < 1e6 ? (int64_t)(100 * growth + 0.5) : INT32_MAX;

    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    for (size_t i = 0; i < json_array_size(axes); i++) {
        words_add(&words, i ? ", and " : "Padding ");
        describe_axis(&words, json_array_get(axes, i));
    }
    words_add(&words,
              " leaves %s compilation%s and saves about %s, for %s%% more elements in the shapes "
              "seen.",
              say_count(replay.compilations).text, plural(replay.compilations),
              say_duration(replay.saved_us).text, say_count(percent).text);
    if (of_one)
        words_add(&words, " These figures are of one process.");
    if (partial)
        words_add(&words, " Later sizes went unseen, and may need larger ones.");
    return json_pack("{sosIsIsIso}", "axes", axes, "compilations", (json_int_t)replay.compilations,
                     "saved_us", (json_int_t)replay.saved_us, "extra_elements_percent",
                     (json_int_t)percent, "text", table_string(buffer));
}

json_t *padding_plan(const struct sample *samples, size_t count, bool partial, bool of_one)
{
    struct plan plan = {samples, count};
    find_axes(&plan);
    choose_all_buckets(&plan);
    struct replay replay = replay_padded(&plan);
    bool saves = plan.n_varying > 0 && (size_t)replay.compilations < plan.n_samples;
    json_t *padding = saves ? conclude(&plan, replay, partial, of_one) : NULL;
    for (size_t i = 0; i < plan.n_varying; i++)
        free(plan.varying[i]->sizes);
    HASH_FREE_ALL(plan.axes);
    return padding;
}
