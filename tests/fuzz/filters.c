/* A reader's filters, run on a small store. Each line is a letter for an option, then its value. */
#include "client/cli/source/selection.h"
#include "storage/scan.h"
#include "tests/fuzz/daemon.h"

static void fill_store(void)
{
    static uint8_t frames[1 << 16];
    FILE *file = fopen("events.frames", "re");
    REQUIRE(file);
    converse((struct bytes){frames, fread(frames, 1, sizeof frames, file)}, -1);
    fclose(file);
}

static bool take_row(struct sink *sink, const struct row *row)
{
    FOR_EACH_FIELD(id, row->event->present & field_sets.text)
        REQUIRE(strlen(row->event->values[id].text) == row->event->values[id].length);
    return true;
}

static void take_notice(struct sink *sink, const char *message)
{
    REQUIRE(!"nothing was evicted");
}

static int take_line(struct selection *selection, char *line, struct error *error)
{
    static const int flags[128] = {
        ['k'] = FLAG_KIND,       ['n'] = FLAG_NAME, ['r'] = FLAG_RUN, ['p'] = FLAG_PID,
        ['a'] = FLAG_ANNOTATION, ['S'] = 'S',       ['U'] = 'U',      ['g'] = 'g'};
    if (*line == 'c')
        selection->query.count_by = line + 1;
    if (*line == 'c' || !*line)
        return 0;
    return selection_take(selection, flags[*line & 127] ?: FLAG_ARGUMENT, line + 1, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct selection selection;
    struct store *store = &the_server()->keeper.store;
    if (!selection.query.conditions)
        fill_store();

    AUTO(free) char *text = strndup((const char *)data, size);
    selection_init(&selection);
    struct error error;
    int r = 0;
    for (char *rest = text, *line; r == 0 && (line = strsep(&rest, "\n"));)
        r = take_line(&selection, line, &error);

    AUTO(scan_free) struct scan *scan = NULL;
    r = r ?: selection_check(&selection, &error)
            ?: scan_new(store, &selection.query, (struct viewer){.sees_all = true}, &scan, &error)
            ?: scan_step(scan, &(struct sink){take_row, take_notice}, INT64_MAX, &error);
    REQUIRE(r == SCAN_DONE || (r < 0 && *error.text && !store->db.damaged));
    return 0;
}
