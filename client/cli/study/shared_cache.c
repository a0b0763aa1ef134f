#include "client/cli/study/shared_cache.h"

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/study/advice.h"

#define LEAST_US (US_PER_S / 10) /* for one worker */

/* A compilation that seems to follow another by less may only have another clock. */
#define CLOCK_DOUBT_US (10 * US_PER_S)

struct saving {
    int64_t programs;
    struct tally all, late; /* the late began when some worker had the result already */
};

static void add_worker(struct saving *saving, const struct worker *worker, const struct crew *crew)
{
    for (size_t i = 0; i < worker->n_pieces; i++) {
        const struct piece *piece = &worker->pieces[i];
        const struct program *program = piece->program;
        if (piece->hit || piece->failed || program->hosts < crew->hosts)
            continue;
        saving->programs += program->last_miss == worker;
        tally_add(&saving->all, (struct tally){1, piece->time_us});
        if (piece->end_us - piece->time_us > saturating_add(program->first_end_us, CLOCK_DOUBT_US))
            tally_add(&saving->late, (struct tally){1, piece->time_us});
    }
}

static json_t *describe(const json_t *study, const struct saving *saving, int64_t each_us)
{
    char buffer[SENTENCE_MAX_BYTES];
    struct words words = WORDS_IN(buffer);
    words_add(&words, "Every host compiled the same ");
    if (saving->programs == 1)
        words_add(&words, "program");
    else
        words_add(&words, "%s programs", say_count(saving->programs).text);
    words_add(&words, ": %s for each %s, and %s in all. A shared cache would take up to %s off ",
              say_duration(each_us).text, workers_noun(study),
              say_duration(saving->all.compile_time_us).text, say_duration(each_us).text);
    if (saving->late.count == 0)
        words_add(&words, "each later launch, but nothing off this one, where they compiled at "
                          "about the same time.");
    else
        words_add(&words,
                  "each later launch. In this one it would have spared the %s "
                  "compilation%s, %s, that began after the first had ended.",
                  say_count(saving->late.count).text, plural(saving->late.count),
                  say_duration(saving->late.compile_time_us).text);
    return table_string(buffer);
}

void shared_cache_add(json_t *study, const struct crew *crew)
{
    if (crew->hosts < 2 || crew->count < 2)
        return;
    struct saving saving = {0};
    for (size_t i = 0; i < crew->count; i++)
        add_worker(&saving, crew->workers[i], crew);
    int64_t each_us = saving.all.compile_time_us / (int64_t)crew->count;
    if (each_us < LEAST_US)
        return;
    const char *framework = table_text(json_object_get(study, "run"), "framework");
    json_object_set_new(study, "shared_cache",
                        json_pack("{sIsIsIsIsIsoss}", "programs", (json_int_t)saving.programs,
                                  "compilations", (json_int_t)saving.all.count, "compile_time_us",
                                  (json_int_t)saving.all.compile_time_us, "next_launch_us",
                                  (json_int_t)each_us, "this_launch_us",
                                  (json_int_t)saving.late.compile_time_us, "text",
                                  describe(study, &saving, each_us), "remedy",
                                  advice_for(framework, "shared_cache", "")));
}
