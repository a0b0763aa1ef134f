#include "client/cli/run_summary.h"

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/selection.h"
#include "client/cli/totals.h"

enum {
    NOTEWORTHY_COMPILATIONS = 3, /* of one function; two are a usual warm-up */
};

#define APPEND(words, format, ...) error_format((words), "%s" format, (words)->text, ##__VA_ARGS__)

struct facts {
    struct tally compilations, remarks;
    int64_t dropped, incomplete;
    int64_t most_compilations;
    char most_compiled[NAME_BUFFER_BYTES];
};

static void note_names(struct facts *facts, const struct total *total)
{
    tally_add(&facts->compilations, total->tally);
    if (!total->present || total->tally.count <= facts->most_compilations)
        return;
    facts->most_compilations = total->tally.count;
    snprintf(facts->most_compiled, sizeof facts->most_compiled, "%s", total->value.text);
}

/* Each of many ranks compiling once is no recompilation. The totals come smallest first. */
static void note_processes(struct facts *facts, const struct total *total)
{
    facts->most_compilations = total->tally.count;
}

static void note_remarks(struct facts *facts, const struct total *total)
{
    tally_add(&facts->remarks, total->tally);
}

static void note_losses(struct facts *facts, const struct total *total)
{
    facts->dropped += total->value.number * total->tally.count;
}

static const struct question {
    const char *kind;
    enum field_id by;
    void (*note)(struct facts *facts, const struct total *total);
} questions[] = {
    {"compilation", FIELD_NAME, note_names},
    {"compilation", FIELD_PRODUCER, note_processes},
    {"remark", FIELD_KIND, note_remarks},
    {"loss", FIELD_DROPPED, note_losses},
};

static int ask(struct remote *remote, const struct question *question, const char *run,
               int64_t started_us, struct facts *facts, struct error *error)
{
    struct selection selection;
    selection_init(&selection);
    selection.query.since_us = started_us;
    selection.query.count_by = (char *)fields[question->by].name;
    selection.query.run = (char *)run;
    const Wire__Condition__Test equal = WIRE__CONDITION__TEST__EQUAL;

    struct totals totals;
    totals_init(&totals, question->by);
    int r = question->by == FIELD_PRODUCER
                ? selection_add(&selection, FIELD_NAME, equal, facts->most_compiled, error)
                : 0;
    r = r ?: selection_add(&selection, FIELD_KIND, equal, question->kind, error)
                ?: source_ask_daemon(remote, &selection.query, &totals.consumer, error)
                ?: totals_sort(&totals, question->by == FIELD_PRODUCER, error);
    for (const struct total *total = totals.all; total; total = total->hh.next)
        question->note(facts, total);
    totals_deinit(&totals);
    return r;
}

static void word(const struct facts *facts, int64_t elapsed_us, struct error *words)
{
    struct tally compilations = facts->compilations;
    error_format(words, "%s compilation%s", say_count(compilations.count).text,
                 plural(compilations.count));
    if (compilations.count > 0)
        APPEND(words, " took %s", say_duration(compilations.compile_time_us).text);

    /* Compilations on several threads or processes can add up to more than the time that passed. */
    if (compilations.compile_time_us > 0 && compilations.compile_time_us <= elapsed_us)
        APPEND(words, " of %s (%s)", say_duration(elapsed_us).text,
               say_share(compilations.compile_time_us, elapsed_us).text);
    else
        APPEND(words, " in a run of %s", say_duration(elapsed_us).text);

    if (*facts->most_compiled && facts->most_compilations >= NOTEWORTHY_COMPILATIONS)
        APPEND(words, "; %.80s compiled %s times", facts->most_compiled,
               say_count(facts->most_compilations).text);
    if (facts->remarks.count > 0)
        APPEND(words, "; %s remark%s", say_count(facts->remarks.count).text,
               plural(facts->remarks.count));
    if (facts->dropped > 0)
        APPEND(words, "; %s event%s LOST", say_count(facts->dropped).text, plural(facts->dropped));
    if (facts->incomplete > 0)
        APPEND(words, "; the record is incomplete");
}

int run_summary(const struct job *job, struct error *words)
{
    struct remote *remote = job->remote;
    const char *run = job->id.text;
    Wire__StatusRequest request = WIRE__STATUS_REQUEST__INIT;
    request.run = (char *)run;
    request.since_us = job->started_ns / NS_PER_US;
    const Wire__Status *status;
    int r = remote_status(remote, &request, &status, words);
    if (r < 0)
        return r;

    /* One of the processes is `xlact run` itself. */
    if (status->processes <= 1 && !job->daemon_was_away) {
        error_format(words, JOB_NOTHING_ATTACHED);
        return 0;
    }
    struct facts facts = {.incomplete = status->incomplete};
    for (size_t i = 0; r == 0 && i < ARRAY_LENGTH(questions); i++)
        r = ask(remote, &questions[i], run, request.since_us, &facts, words);
    if (r < 0)
        return r;
    word(&facts, job->elapsed_us, words);
    if (job->daemon_was_away)
        APPEND(words, "; the daemon was away for a time, so a process killed then may be missing");
    APPEND(words, ": see `xlact query --run %.100s`", run);
    return facts.dropped || facts.incomplete || job->daemon_was_away;
}
