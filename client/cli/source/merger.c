#include "client/cli/source/merger.h"

#include "base/clock.h"
#include "client/cli/source/copy.h"
#include "client/cli/source/selection.h"
#include "storage/scan.h"

/* A daemon may be writing any of the files. */
#define FRESH_NS NS_PER_S

struct file {
    const char *path;
    struct origin origin;
};

/* Which events the scratch store has. */
struct extent {
    struct run_id run; /* "" for any */
    int64_t since_us, until_us;
};

struct merger {
    struct file *files;
    size_t n_files;
    bool is_open, has_events;
    struct store store;
    struct extent extent;
    int64_t loaded_ns;
};

int merger_add(struct merger **made, const char *path, struct error *error)
{
    struct merger *merger = *made = *made ?: calloc(1, sizeof *merger);
    struct file *files =
        merger ? reallocarray(merger->files, merger->n_files + 1, sizeof *files) : NULL;
    if (!files)
        return fail_memory(error);
    merger->files = files;
    files[merger->n_files++] = (struct file){path};
    return 0;
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    if (merger->is_open)
        store_close(&merger->store);
    free(merger->files);
    free(merger);
}

bool merger_has_file(const struct merger *merger, const char *path)
{
    for (size_t i = 0; i < merger->n_files; i++)
        if (path_is_same_file(merger->files[i].path, path))
            return true;
    return false;
}

static int load_file(struct merger *merger, struct intake *intake, struct file *file,
                     Wire__Query query, struct error *error)
{
    Wire__Cursor after = file->origin.cursor;
    query.after = file->origin.has_cursor ? &after : NULL;
    struct store store;
    file->origin = origin_of_store(&store);
    int r = store_open_readonly(&store, file->path, error);
    r = r ?: (merger->has_events ? copy_all : copy_processes)(intake, &file->origin, &query, error);
    store_close(&store);
    return r == -EEXIST ? fail(error, r, "cannot merge %s: %s", file->path, error->text) : r;
}

static int load(struct merger *merger, struct error *error)
{
    struct selection selection;
    selection_init(&selection);
    selection.query.since_us = merger->extent.since_us;
    selection.query.until_us = merger->extent.until_us;
    const char *run = merger->extent.run.text;

    struct intake intake;
    int r = intake_begin(&intake, &merger->store, INTAKE_INTERLEAVE, error);
    if (r == 0 && *run)
        r = selection_add(&selection, FIELD_RUN, WIRE__CONDITION__TEST__EQUAL, run, error);
    for (size_t i = 0; r == 0 && i < merger->n_files; i++)
        r = load_file(merger, &intake, &merger->files[i], selection.query, error);
    r = intake_end(&intake, r, error);
    merger->loaded_ns = monotonic_ns();
    return r;
}

static int refresh(void *context, struct error *error)
{
    struct merger *merger = context;
    return monotonic_ns() - merger->loaded_ns > FRESH_NS ? load(merger, error) : 0;
}

static bool covers(const struct extent *have, const struct extent *want)
{
    return (!*have->run.text || strcmp(have->run.text, want->run.text) == 0) &&
           (!have->since_us || have->since_us <= want->since_us) &&
           (!have->until_us || (want->until_us && have->until_us >= want->until_us));
}

static int load_events(struct merger *merger, const Wire__Query *query, struct error *error)
{
    struct extent wanted = {.since_us = query->since_us, .until_us = query->until_us};
    AUTO(scan_free) struct scan *scan = NULL;
    int r = scan_new(&merger->store, query, (struct viewer){geteuid(), true}, &scan, error);
    if (r < 0)
        return r;

    /* One that follows may be waiting for a run of that name. */
    if (*query->run && !query->follow)
        wanted = (struct extent){scan_run(scan)->id};
    if (merger->has_events && covers(&merger->extent, &wanted))
        return refresh(merger, error);

    merger->has_events = true;
    merger->extent = wanted;
    for (size_t i = 0; i < merger->n_files; i++)
        merger->files[i].origin.has_cursor = false;
    return load(merger, error);
}

int merger_ask(struct merger *merger, const Wire__Query *query, struct consumer *consumer,
               struct error *error)
{
    if (query->after && query->after->store != merger->store.id)
        return fail(error, -EINVAL,
                    "a cursor is a place in one store; `xlact import` makes one of several");
    int r = 0;
    if (!merger->is_open) {
        merger->is_open = true;
        r = store_open_scratch(&merger->store, error) ?: load(merger, error);
    }
    if (r == 0)
        r = query->processes ? refresh(merger, error) : load_events(merger, query, error);
    return r ?: source_read_fed_store(&merger->store, refresh, merger, query, consumer, error);
}
