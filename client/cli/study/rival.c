#include "client/cli/study/rival.h"

#include <sys/stat.h>

#include "client/cli/study/ordering.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/study/study.h"

enum {
    RIVALS_MAX = 4, /* that are read from a fleet: some may have started in the same microsecond */
};

int rival_study(struct reading *reading, const struct selection *filters, const char *name,
                json_t **study, struct error *error)
{
    struct stat file;
    bool is_file = stat(name, &file) == 0 && S_ISREG(file.st_mode);
    struct selection selection;
    selection_copy(&selection, filters);
    selection.query.run = is_file ? "last" : (char *)name;

    static struct reading of_file;
    of_file = (struct reading){.db_path = name};
    int r =
        study_make_brief(is_file ? &of_file : reading, &selection, NULL, SIZE_MAX, study, error);
    halves_deinit(&of_file.halves);
    if (r == 0 && is_file)
        json_object_set_new(*study, "file", table_string(name));
    return r;
}

struct search {
    const json_t *later;
    bool wants_first;
    json_t *found;
};

static void consider(void *context, const struct event_view *process)
{
    struct search *search = context;
    int64_t started_us = event_number(process, FIELD_TIME);
    bool is_better = json_object_size(search->found) == 0 ||
                     (started_us < table_number(search->found, "time")) == search->wants_first;
    if (!is_better || run_facts_is(search->later, process) ||
        started_us >= table_number(search->later, "started_us"))
        return;
    json_object_clear(search->found);
    table_copy(search->found, process, RUN_FIELDS | FIELD_BIT(FIELD_TIME));
}

int rival_study_previous(struct reading *reading, const json_t *later, json_t **study,
                         struct error *error)
{
    AUTO(json_decref) json_t *found = json_object();
    struct search search = {json_object_get(later, "run"), reading->selection.query.since_us != 0,
                            found};
    struct selection selection;
    char uid[UID_TEXT_BYTES];
    int r = run_facts_select_program(&selection, search.later, uid, error);
    selection.query.since_us = reading->selection.query.since_us;
    selection.query.until_us = MIN(reading->selection.query.until_us ?: INT64_MAX,
                                   table_number(search.later, "started_us"));
    r = r ?: reading_narrow(reading, &selection, search.wants_first ? RUNS_OLDEST : RUNS_LAST_JOINED,
                            RIVALS_MAX, NULL, error)
          ?: ordering_fold_processes(reading, &selection, consider, &search, error);
    if (r == 0 && !*table_text(found, "run"))
        return fail(error, -ESRCH,
                    "no earlier run of %.100s is stored; `xlact runs` lists the others",
                    table_text(search.later, "program"));
    selection_for_other_run(&selection, &reading->selection);
    run_facts_pin(&selection, found);
    return r ?: study_make_brief(reading, &selection, NULL, SIZE_MAX, study, error);
}
