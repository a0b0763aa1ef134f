#include "client/cli/page/page.h"

#include <string.h>

#include "client/cli/common/publish.h"
#include "client/cli/page/timeline.h"
#include "client/cli/study/run_facts.h"
#include "client/cli/table_print.h"
#include "storage/files.h"

#define DATA_MARK "%DATA%"

enum {
    USUAL_ROWS = 2000, /* of each of the study's lists */
};

static const unsigned char template[] = {
#include "client/cli/page/template.inc"
    0};

/* With no '<' in it, no text can end the data's element or open a comment in it. */
static int write_data(const char *text, size_t size, void *out)
{
    for (const char *end = text + size; text < end; text++) {
        if (*text == '<')
            fputs_unlocked("\\u003c", out);
        else
            putc_unlocked(*text, out);
    }
    return 0;
}

static void fill(FILE *out, const json_t *data)
{
    const char *head = (const char *)template, *mark = strstr(head, DATA_MARK);
    fwrite(head, 1, (size_t)(mark - head), out);
    json_dump_callback(data, write_data, out, JSON_COMPACT);
    fputs(mark + strlen(DATA_MARK), out);
}

static int save(const json_t *data, const char *path, struct error *error)
{
    AUTO(close) int fd = files_make_scratch(NULL, NULL, error);
    if (fd < 0)
        return fd;
    FILE *out = fdopen(fd, "w");
    if (!out)
        return fail_memory(error);
    take_fd(&fd);
    fill(out, data);
    int r = fflush(out) != 0 || ferror(out)
                ? fail(error, -errno, "cannot write a temporary file: %s", strerror(errno))
                : publish(fileno(out), path, error);
    fclose(out);
    return r;
}

/* Returns how many rows each list has lost, in a new object. */
static json_t *trim(const struct reading *reading, json_t *study)
{
    static const char *const lists[] = {"findings",  "unfinished", "remarks", "passes",
                                        "functions", "hosts",      "ranks",   "stragglers"};
    json_object_set_new(study, "functions",
                        table_sorted(json_object_get(study, "functions"), "compile_time_us"));
    json_t *left_out = json_object();
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
        table_add(left_out, lists[i],
                  (int64_t)table_trim(reading, json_object_get(study, lists[i]), USUAL_ROWS));
    table_add(left_out, "functions", table_number(json_object_get(study, "unlisted"), "functions"));
    return left_out;
}

int page_write(struct reading *reading, const char *path, struct error *error)
{
    int r = publish_check(path, error);
    if (r < 0)
        return r;
    struct timeline timeline;
    timeline_init(&timeline);
    AUTO(json_decref) json_t *study = NULL;
    r = study_make(reading, &reading->selection, &timeline.onlooker,
                   reading_lines(reading, USUAL_ROWS), &study, error);
    AUTO(json_decref) json_t *data = timeline_finish(&timeline, study, &reading->selection.query);
    if (r < 0)
        return r;

    json_object_set_new(data, "version", json_string(XLACT_VERSION));
    json_object_set_new(data, "title", run_facts_title(json_object_get(study, "run")));
    json_object_set_new(data, "left_out", trim(reading, study));
    json_object_set(data, "study", study);
    return save(data, path, error);
}
