/* `xlact export`. */
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/transfer/extract.h"
#include "client/cli/transfer/saving.h"

enum {
    FLAG_FORMAT = FLAG_AFTER_READING,
};

static const struct flag flags[] = {
    {"format", FLAG_FORMAT, "FORMAT", "sqlite or perfetto; FILE.db and FILE.pftrace say which"},
    {"output", 'o', "FILE", "Where to write; else to standard output"},
    {"after-cursor", FLAG_AFTER_CURSOR, "C", "After this cursor"},
    SOCKET_FLAG,
    DB_FLAG,
    {0},
};

static const struct usage usage = {"xlact export",
                                   "[FILE] " FILTERS_SYNOPSIS,
                                   "Writes events to one file: a store, which --db, `xlact import` "
                                   "and sqlite3 read, or a trace for\n"
                                   "Perfetto. With no filter, that is all that you may see.",
                                   "Examples:\n  xlact export --run last baseline.db\n"
                                   "  xlact export --run last --format perfetto -o run.pftrace",
                                   {flags, selection_flags, extract_flags},
                                   .takes_arguments = true};

struct export
{
    struct reading reading;
    enum saving_format format;
    const char *path;
};

static int take_format(struct export *export, const char *name, struct error *error)
{
    export->format = saving_format_named(name);
    if (export->format != SAVING_UNKNOWN)
        return 0;
    return fail(error, -EINVAL,
                "unknown format '%.40s'; choose from sqlite, perfetto. `xlact query -o` prints "
                "json and csv",
                name);
}

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct export *export = context;
    if (flag == FLAG_FORMAT)
        return take_format(export, value, error);
    if (flag != 'o' && (flag != FLAG_ARGUMENT || extract_is_filter(value)))
        return reading_take(context, flag, value, error);

    /* The other readers take a format after -o, and nobody means a file of that name. */
    enum format printed;
    if (flag == 'o' && (strcasecmp(value, "sqlite") == 0 || strcasecmp(value, "perfetto") == 0 ||
                        output_parse_format(value, &printed, error) == 0))
        return take_format(export, value, error);
    if (export->path || !*value)
        return fail(error, -EINVAL, "give one file to write, and not '%.80s'", value);
    export->path = value;
    return 0;
}

static int check_choices(struct export *export, struct error *error)
{
    export->path = export->path ?: "-";
    export->format = export->format ?: saving_format_of_path(export->path);
    if (strcmp(export->path, "-") == 0 && isatty(STDOUT_FILENO))
        return fail(error, -EINVAL, "an export is not for a terminal; name a file, such as run.db");
    if (export->format == SAVING_UNKNOWN)
        return fail(error, -EINVAL, "say --format sqlite or --format perfetto");
    return 0;
}

int command_export(int argc, char **argv)
{
    static struct export export;
    struct reading *reading = &export.reading;
    reading_parse(reading, &usage, argc, argv, take_flag);
    struct error error;
    if (check_choices(&export, &error) < 0)
        flags_refuse(&usage, error.text);

    int r = reading_settle(reading, &error);
    if (r == 0 && reading_reads_file(reading, export.path))
        r = fail(&error, -EEXIST, "%s is the store that is being read; name another file",
                 export.path);
    r = r ?: saving_write(reading, export.format, export.path, &error);
    return reading_end(reading, r, &error);
}
