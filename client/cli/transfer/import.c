/* `xlact import`. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/source/copy.h"
#include "client/cli/transfer/event_parser.h"

static const struct flag flags[] = {
    {"db", FLAG_DB, "STORE", "The store to add to, which is created if it is not there"},
    {0},
};

static const struct usage usage = {
    "xlact import",
    "FILE... --db STORE",
    "Adds events to a store that no daemon holds. A FILE has what `xlact query -o json` prints, or "
    "is\n"
    "an exported store; - is standard input. An event that the store has is not added again, and\n"
    "after any failure nothing is added.",
    "Example:\n  xlact import node1.json node2.db --db all.db\n  xlact report --db all.db",
    {flags},
    .takes_arguments = true};

struct import {
    const char *db_path, **paths;
    size_t n_paths;
};

struct json_file {
    struct event_parser parser;
    const char *name;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct import *import = context;
    if (!*value)
        return fail(error, -EINVAL, "a file's name is empty");
    if (flag == FLAG_DB && import->db_path)
        return fail(error, -EINVAL, "there is a store to add to already");
    *(flag == FLAG_DB ? &import->db_path : &import->paths[import->n_paths++]) = value;
    return 0;
}

static void say_notice(struct event_parser *parser, const char *message)
{
    struct error words;
    error_format(&words, "%s, line %" PRId64 ": %s", ((struct json_file *)parser)->name,
                 parser->line, message);
    say(words.text);
}

static int import_json(struct intake *intake, const char *name, int fd, struct bytes head,
                       struct error *error)
{
    static struct json_file file;
    file = (struct json_file){{.notice = say_notice}, name};
    struct event_parser *parser = &file.parser;
    intake_start_input(intake);
    int r = json_input_init(&parser->input, fd, head, error);
    while (r == 0 && (r = event_parser_next(parser, error)) > 0)
        r = intake_event(intake, &parser->event, error);
    if (r < 0 && !intake->writer.store->db.failure)
        error_format(error, "%s, line %" PRId64 ": %s", name, parser->line, error->text);
    event_parser_deinit(parser);
    return r;
}

/* A file is opened by its name, so that its log is read too. */
static int import_store(struct intake *intake, const char *path, int fd, struct bytes head,
                        struct error *error)
{
    struct stat status;
    bool is_file = strcmp(path, "-") != 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    struct store store;
    int r = is_file ? store_open_readonly(&store, path, error)
                    : store_open_stream(&store, head, fd, error);
    struct origin origin = origin_of_store(&store);
    r = r ?: copy_all(intake, &origin, &(Wire__Query)WIRE__QUERY__INIT, error);
    store_close(&store);
    return r;
}

static int import_file(struct intake *intake, const char *path, struct error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    AUTO(close) int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    uint8_t start[sizeof FILES_MAGIC];
    struct bytes head = {start, 0};
    ssize_t size = fd < 0 ? -1 : 1;
    while (size > 0 && head.size < sizeof start)
        if ((size = read(fd, start + head.size, sizeof start - head.size)) > 0)
            head.size += (size_t)size;
    if (size < 0)
        return fail(error, -errno, "cannot read %s: %s", name, strerror(errno));

    if (head.size == sizeof start && memcmp(start, FILES_MAGIC, sizeof start) == 0)
        return import_store(intake, path, fd, head, error);
    return import_json(intake, name, fd, head, error);
}

static int import_all(const struct import *import, struct store *store, struct error *error)
{
    struct intake intake;
    int r = intake_begin(&intake, store, INTAKE_ADD, error);
    for (size_t i = 0; r == 0 && i < import->n_paths; i++) {
        if (path_is_same_file(import->paths[i], store->path.text))
            r = fail(error, -EINVAL, "%s is the store itself", import->paths[i]);
        r = r ?: import_file(&intake, import->paths[i], error);
    }
    r = intake_end(&intake, r, error);
    if (r < 0)
        return fail(error, r, "%s. Nothing was imported", error->text);

    store_keep(store);
    printf("Imported %s event%s", say_count(intake.added).text, plural(intake.added));
    if (intake.repeats > 0)
        printf("; %s more %s there already", say_count(intake.repeats).text,
               intake.repeats == 1 ? "was" : "were");
    puts(".");
    return 0;
}

int command_import(int argc, char **argv)
{
    AUTO(free) const char **paths = table_allocate((size_t)argc * sizeof *paths);
    struct import import = {.paths = paths};
    flags_parse(&usage, argc, argv, take_flag, &import);
    if (import.n_paths == 0)
        flags_refuse(&usage, "there is no file to import; - is standard input");
    if (!import.db_path)
        flags_refuse(&usage, "say which store to add to, with --db");

    struct store store;
    struct error error;
    int r =
        store_open_offline(&store, import.db_path, &error) ?: import_all(&import, &store, &error);
    store_close(&store);
    return exit_status(r, &error);
}
