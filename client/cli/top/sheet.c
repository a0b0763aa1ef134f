#include "client/cli/top/sheet.h"

#include <inttypes.h>

#include "base/units.h"
#include "client/cli/table_print.h"
#include "client/cli/top/snapshot.h"

enum {
    WIDE_COLUMNS = 112,
    TABLE_OVERHEAD = 2, /* a blank line, and the headings */
};

static const struct column job_columns[] = {
    {"job", "JOBS"},
    {"program", "program"},
    {"status", "state"},
    {"wall_us", "up", CELL_DURATION},
    {"compilations", "compiled", CELL_COUNT},
    {"compiling_us", "took", CELL_DURATION},
    {"share", "share", CELL_FIGURE},
    {"recent_compilations", "lately", CELL_COUNT},
    {"recent_share", "share", CELL_FIGURE},
    {"sparkline", "trend"},
    {0},
};

static const struct column compiling_columns[] = {
    {"label", "COMPILING NOW"},
    {"elapsed_us", "for", CELL_DURATION},
    {"job", "job"},
    {"process", "process"},
    {"site", "site"},
    {"annotation", "annotation"},
    {0},
};

static const struct column storm_columns[] = {
    {"label", "STORMS"},
    {"recent_compilations", "lately", CELL_COUNT},
    {"compilations", "in all", CELL_COUNT},
    {"compile_time_us", "took", CELL_DURATION},
    {"job", "job"},
    {"detail", "why"},
    {0},
};

static const struct column remark_columns[] = {
    {"warning", "LATEST REMARKS"},
    {"age_us", "ago", CELL_DURATION},
    {"count", "count", CELL_COUNT},
    {"job", "job"},
    {"name", "name"},
    {"debug_information", "text"},
    {0},
};

enum {
    PART_ANSWERS,
    PART_JOBS,
    PART_COMPILING,
    PART_STORMS,
    PART_REMARKS,
    N_PARTS
};

struct part {
    const struct column *columns; /* NULL for the rows' `text` alone */
    json_t *rows;
    size_t lines; /* that its rows may fill */
};

static void add_line(json_t *sheet, enum tone tone, const char *text)
{
    AUTO(free) char *harmless = NULL;
    size_t size;
    FILE *out = open_memstream(&harmless, &size);
    if (!out)
        return;
    text_write(out, text, strlen(text), TEXT_TERMINAL);
    fclose(out);
    json_array_append_new(sheet,
                          json_pack("{siso}", "tone", tone, "text", table_string(harmless ?: "")));
}

static void set_text(json_t *row, const char *key, const char *text)
{
    json_object_set_new(row, key, table_string(text));
}

static void add_sparkline(json_t *job, bool unicode)
{
    static const char *const levels[2][9] = {
        {".", "_", "_", "-", "-", "=", "=", "#", "#"},
        {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
    };
    char buffer[4 * SNAPSHOT_TREND_STEPS];
    struct words words = WORDS_IN(buffer);
    size_t i;
    json_t *percent;
    json_array_foreach(json_object_get(job, "trend"), i, percent)
        words_add(&words, "%s", levels[unicode][(json_integer_value(percent) * 8 + 99) / 100]);
    set_text(job, "sparkline", buffer);
}

static void set_share(json_t *job, const char *key, const char *part, const char *whole)
{
    set_text(job, key, say_share(table_number(job, part), table_number(job, whole)).text);
}

static void dress_job(json_t *job, struct sheet_room room)
{
    const char *state = table_text(job, "state");
    bool ended = strcmp(state, "ended") == 0;
    bool failed = table_number(job, "exit_status") || table_number(job, "dropped") ||
                  json_array_size(json_object_get(job, "unfinished"));
    table_add(job, "tone",
              strcmp(state, "compiling") == 0 ? TONE_BUSY
              : failed                        ? TONE_ALARM
              : ended                         ? TONE_QUIET
                                              : TONE_PLAIN);
    set_text(job, "status", strcmp(state, "unknown") == 0 ? "running" : state);
    if (ended && json_object_get(job, "exit_status"))
        json_object_set_new(job, "status",
                            table_format("exit %" PRId64, table_number(job, "exit_status")));
    set_share(job, "share", "compiling_us", "wall_us");
    set_share(job, "recent_share", "recent_compiling_us", "recent_wall_us");
    add_sparkline(job, room.unicode);
}

/* The rows of one list of all jobs, in a new array, the largest `order` first. */
static json_t *gather(const json_t *jobs, const char *list, const char *order)
{
    AUTO(json_decref) json_t *rows = json_array();
    size_t j, i;
    json_t *job, *row;
    json_array_foreach(jobs, j, job) {
        json_array_foreach(json_object_get(job, list), i, row) {
            json_object_set(row, "job", json_object_get(job, "job"));
            set_text(row, "label",
                     *table_text(row, "name") ? table_text(row, "name") : "(unnamed)");
            json_array_append(rows, row);
        }
    }
    return table_sorted(rows, order);
}

static void dress_parts(const struct part *parts, struct sheet_room room, int64_t window_us)
{
    size_t i;
    json_t *row;
    json_array_foreach(parts[PART_JOBS].rows, i, row)
        dress_job(row, room);
    json_array_foreach(parts[PART_COMPILING].rows, i, row) {
        const char *key = json_object_get(row, "rank") ? "rank" : "pid";
        json_object_set_new(row, "process",
                            table_format("%s %" PRId64, key, table_number(row, key)));
    }
    json_array_foreach(parts[PART_STORMS].rows, i, row)
        table_add(row, "tone", table_number(row, "age_us") < window_us ? TONE_ALARM : TONE_QUIET);
}

/* A line at a time to each in turn, so that a long table does not push the others out. */
static void share_lines(struct part *parts, size_t room, size_t lines_each)
{
    for (bool wanted = true; wanted;) {
        wanted = false;
        for (struct part *part = parts; part < parts + N_PARTS; part++) {
            size_t cost = 1 + (part->lines == 0 && part->columns ? TABLE_OVERHEAD : 0);
            if (part->lines >= MIN(json_array_size(part->rows), lines_each) || cost > room)
                continue;
            part->lines++;
            room -= cost;
            wanted = true;
        }
    }
}

/* A narrow screen has the program in the job's answer, and no room for the trend. */
static void add_table(json_t *sheet, const struct column *given, const json_t *rows,
                      struct sheet_room room)
{
    struct column columns[TABLE_MAX_COLUMNS] = {0};
    for (size_t c = 0; given[c].key; c++) {
        columns[c] = given[c];
        bool is_trend = strcmp(given[c].key, "sparkline") == 0;
        bool is_program = strcmp(given[c].key, "program") == 0;
        if ((is_trend || (is_program && room.width)) && room.width < WIDE_COLUMNS)
            columns[c].heading = NULL;
    }
    AUTO(free) char *text = NULL;
    size_t size;
    struct reading table = {.output.out = open_memstream(&text, &size), .lines = INT64_MAX};
    if (!table.output.out)
        return;
    table_print_alone(&table, columns, rows, INT64_MAX);
    fclose(table.output.out);

    add_line(sheet, TONE_PLAIN, "");
    char *rest = text;
    for (size_t i = 0; rest && *rest; i++) {
        const char *line = strsep(&rest, "\n");
        add_line(sheet, i ? table_number(json_array_get(rows, i - 1), "tone") : TONE_HEADING,
                 line + MIN(strspn(line, " "), 2));
    }
}

static void add_part(json_t *sheet, const struct part *part, struct sheet_room room)
{
    size_t count = json_array_size(part->rows), shown = part->lines;
    if (room.height && shown < count && shown > 1)
        shown--;
    AUTO(json_decref) json_t *rows = json_array();
    for (size_t i = 0; i < shown; i++) {
        json_t *row = json_array_get(part->rows, i);
        if (part->columns)
            json_array_append(rows, row);
        else
            add_line(sheet, table_number(row, "tone"), table_text(row, "text"));
    }
    if (part->columns && shown > 0)
        add_table(sheet, part->columns, rows, room);
    if (shown > 0 && shown < count && (!room.height || shown < part->lines)) {
        AUTO(json_decref) json_t *more = table_format("and %zu more", count - shown);
        add_line(sheet, TONE_QUIET, json_string_value(more));
    }
}

static void add_title(json_t *sheet, const struct watch *watch, const json_t *jobs,
                      struct sheet_room room)
{
    size_t i, compiling = 0, ended = 0;
    json_t *job;
    json_array_foreach(jobs, i, job) {
        compiling += strcmp(table_text(job, "state"), "compiling") == 0;
        ended += strcmp(table_text(job, "state"), "ended") == 0;
    }
    struct timestamp timestamp = {0};
    const char *now = timestamp_local(&timestamp, watch->ended_us);
    char buffer[256];
    struct words words = WORDS_IN(buffer);
    words_add(&words, "xlact top  %.*s  %zu compiling, %zu running, %zu ended",
              (int)strcspn(now, "."), now, compiling, json_array_size(jobs) - compiling - ended,
              ended);
    AUTO(json_decref)
    json_t *window =
        table_format("lately is the last %s; q quits", say_duration(watch->window_us).text);
    const char *hints = room.width >= WIDE_COLUMNS ? json_string_value(window) : "q quits";
    size_t width = MIN(room.width, sizeof buffer - 1);
    if (words.length + strlen(hints) < width)
        words_add(&words, "%*s", (int)(width - words.length), hints);
    add_line(sheet, TONE_TITLE, buffer);
}

static void add_warnings(json_t *sheet, const struct watch *watch, const char *problem)
{
    struct error words;
    if (problem) {
        error_format(&words, "Out of date, and trying again: %s", problem);
        add_line(sheet, TONE_ALARM, words.text);
    }
    if (*watch->notice.text)
        add_line(sheet, TONE_ALARM, watch->notice.text);
}

json_t *sheet_make(const struct watch *watch, struct sheet_room room, const char *problem)
{
    AUTO(json_decref) json_t *jobs = snapshot_make(watch);
    AUTO(json_decref) json_t *compiling = gather(jobs, "compiling", "elapsed_us");
    AUTO(json_decref) json_t *storms = gather(jobs, "storms", "recent_compilations");
    AUTO(json_decref) json_t *remarks = gather(jobs, "remarks", "last_us");
    struct part parts[N_PARTS] = {{NULL, jobs},
                                  {job_columns, jobs},
                                  {compiling_columns, compiling},
                                  {storm_columns, storms},
                                  {remark_columns, remarks}};
    dress_parts(parts, room, watch->window_us);

    json_t *sheet = json_array();
    if (room.height) {
        add_title(sheet, watch, jobs, room);
        add_warnings(sheet, watch, problem);
    }
    if (json_array_size(jobs) == 0 && !problem)
        add_line(sheet, TONE_PLAIN, "No job is running. `xlact run -- COMMAND` records one.");
    size_t used = json_array_size(sheet);
    int64_t lines = watch->reading->lines;
    share_lines(parts, room.height ? room.height - MIN(used, room.height) : SIZE_MAX,
                lines == LINES_UNSET ? SIZE_MAX : (size_t)lines);
    for (size_t i = 0; i < N_PARTS; i++)
        add_part(sheet, &parts[i], room);
    return sheet;
}
