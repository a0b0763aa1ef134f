#include "client/cli/study/rival.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/study/study.h"

int rival_study(struct reading *reading, const char *name, json_t **study, struct error *error)
{
    struct stat file;
    bool is_file = stat(name, &file) == 0 && S_ISREG(file.st_mode);
    struct selection selection;
    selection_copy(&selection, &reading->selection);
    selection.query.run = is_file ? "last" : (char *)name;
    if (!is_file)
        return study_make(reading, &selection, NULL, study, error);

    static struct reading of_file;
    of_file = (struct reading){.db_path = name};
    return study_make(&of_file, &selection, NULL, study, error);
}

struct search {
    const json_t *later;
    int64_t started_us;
    char run[NAME_BUFFER_BYTES];
};

static void consider(void *context, const struct event_view *process)
{
    struct search *search = context;
    int64_t started_us = event_number(process, FIELD_TIME);
    if (started_us < search->started_us || started_us >= table_number(search->later, "started_us"))
        return;
    search->started_us = started_us;
    snprintf(search->run, sizeof search->run, "%s", event_text(process, FIELD_RUN));
}

int rival_study_previous(struct reading *reading, const json_t *later, json_t **study,
                         struct error *error)
{
    const Wire__Condition__Test is = WIRE__CONDITION__TEST__EQUAL;
    struct search search = {json_object_get(later, "run")};
    const char *program = table_text(search.later, "program");
    char uid[24];
    snprintf(uid, sizeof uid, "%" PRId64, table_number(search.later, "uid"));
    struct selection selection;
    selection_init(&selection);
    int r = selection_add(&selection, FIELD_UID, is, uid, error)
                ?: selection_add(&selection, FIELD_PROGRAM, is, program, error)
                ?: selection_add(&selection, FIELD_RUN, WIRE__CONDITION__TEST__NOT_EQUAL,
                                 table_text(search.later, "run"), error)
                ?: reading_fold_processes(reading, &selection, consider, &search, error);
    if (r == 0 && !*search.run)
        return fail(error, -ESRCH,
                    "no earlier run of %.100s is stored; `xlact runs` lists the others", program);
    selection_copy(&selection, &reading->selection);
    selection.query.run = search.run;
    return r ?: study_make(reading, &selection, NULL, study, error);
}
