/* `xlact sql`. */
#include "client/cli/commands.h"
#include "client/cli/transfer/extract.h"
#include "client/cli/transfer/sql_rows.h"
#include "storage/inquiry.h"

static const struct usage usage = {
    "xlact sql",
    "QUERY " FILTERS_SYNOPSIS,
    "Runs one SELECT, in SQLite's dialect, on the events that you may see and the filters select.\n"
    "The views are events, compilations, remarks, clusterings, passes and processes.",
    "Examples:\n  xlact sql --run last 'SELECT name, sum(compile_time_us) FROM compilations GROUP "
    "BY 1'\n"
    "  xlact sql 'PRAGMA table_info(events)'",
    {selection_flags, extract_flags, reading_flags},
    .takes_arguments = true};

struct sql {
    struct reading reading;
    const char *text;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct sql *sql = context;
    if (flag != FLAG_ARGUMENT || extract_is_filter(value))
        return reading_take(context, flag, value, error);
    if (sql->text)
        return fail(error, -EINVAL, "'%.80s' follows the query; put all of that in quotes", value);
    sql->text = value;
    return 0;
}

static bool wants_one_whole_file(const struct reading *reading)
{
    const Wire__Query *query = &reading->selection.query;
    return reading->db_path && !reading->merger && reading->lines == LINES_UNSET &&
           !selection_is_bounded(&reading->selection) && !query->n_conditions && !*query->grep;
}

/* On an empty store, so that a mistake is told before millions of events are loaded. */
static int rehearse(const char *text, struct error *error)
{
    struct store store;
    sqlite3_stmt *statement = NULL;
    int r = store_open_scratch(&store, error) ?: inquiry_prepare(&store, text, &statement, error);
    sqlite3_finalize(statement);
    store_close(&store);
    return r;
}

static int answer(struct reading *reading, const char *text, struct error *error)
{
    bool direct = wants_one_whole_file(reading);
    int r = direct ? 0 : rehearse(text, error);
    if (r < 0)
        return r;

    struct store store;
    sqlite3_stmt *statement = NULL;
    r = direct ? store_open_readonly(&store, reading->db_path, error)
               : extract_make(reading, &store, error);
    r = r ?: inquiry_prepare(&store, text, &statement, error);
    r = r ?: sql_rows_print(reading, statement, error);
    sqlite3_finalize(statement);
    store_close(&store);
    return r;
}

int command_sql(int argc, char **argv)
{
    static struct sql sql;
    reading_parse(&sql.reading, &usage, argc, argv, take_flag);
    if (!sql.text)
        flags_refuse(&usage, "there is no query");
    struct error error;
    return reading_end(&sql.reading, answer(&sql.reading, sql.text, &error), &error);
}
