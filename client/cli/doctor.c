/* `xlact doctor`: each link from a job to the store in turn, and the remedy for one that is broken.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/common/hooks.h"
#include "client/cli/common/jit_level.h"
#include "client/cli/job.h"
#include "client/cli/source/delivery.h"
#include "client/cli/table_print.h"
#include "client/cli/totals.h"
#include "storage/neighbours.h"

static const struct flag flags[] = {
    {"run", FLAG_RUN, "ID|NAME|last", "Examine this run (last)"},
    {"output", 'o', "FORMAT", "short, json or csv"},
    SOCKET_FLAG,
    {0},
};

static const struct usage usage = {
    "xlact doctor",
    "[OPTION]... [-- COMMAND [ARGUMENT]...]",
    "Checks the daemon, its socket, your permissions and the store. Then says which frameworks "
    "and\n"
    "hooks attached to the last run, or to COMMAND, and what its JIT level means. Exits 1 for a\n"
    "fault that keeps events from being recorded.",
    "Example:\n  xlact doctor -- python train.py",
    {flags},
    .stops_at_argument = true};

static const struct column columns[] = {
    {"state", "state"}, {"check", "check"}, {"finding", "finding"}, {0}};

enum state {
    WELL,
    WARNING,
    FAULT,
};

struct doctor {
    struct reading reading;
    json_t *findings;
    unsigned faults;
};

/* Many processes of one run say the same, which is noted once. */
__attribute__((format(printf, 4, 5))) static void note(struct doctor *doctor, enum state state,
                                                       const char *check, const char *format, ...)
{
    static const char *const states[] = {"ok", "warning", "FAULT"};
    char raw[2048], finding[sizeof raw + sizeof TEXT_ELLIPSIS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_clean(finding, (const uint8_t *)raw, strlen(raw), sizeof raw);
    table_row(doctor->findings, "state", states[state], "check", check, "finding", finding, NULL);
    doctor->faults += state == FAULT;
}

static void check_installation(struct doctor *doctor)
{
    if (recording_is_disabled())
        note(doctor, FAULT, "environment",
             "XLACT_DISABLE is set, so nothing is recorded: unset it");

    struct path path;
    if (job_boot_directory(&path) < 0 || path_format(&path, "%s/sitecustomize.py", path.text) < 0 ||
        access(path.text, R_OK) < 0)
        note(doctor, FAULT, "python", "cannot read %s, so no Python attaches: install xlact again",
             path.text);
    else
        note(doctor, WELL, "python", "attaches through %s", path.text);

    int r = dirs_state(&path) ?: dirs_make_private(path.text);
    if (r < 0 || eaccess(path.text, W_OK) < 0)
        note(doctor, FAULT, "spool",
             "%s is not a directory that only you can write, so a job that ends while the daemon "
             "is away loses its events: set XDG_STATE_HOME to one that is",
             path.text);
}

static void check_store(struct doctor *doctor, const Wire__Status *status)
{
    if (*status->problem)
        note(
            doctor, FAULT, "store",
            "%s. Events wait in their jobs: free some space, or run `xlact vacuum --max-size SIZE`",
            status->problem);
    else
        note(doctor, WELL, "store", "%s takes %s of %s", status->store,
             say_size(status->size_bytes).text, say_size(status->max_size_bytes).text);
    if (*status->set_aside)
        note(doctor, WARNING, "store",
             "a damaged store was set aside as %s: `sqlite3 FILE .recover` may save its events",
             status->set_aside);
    if (status->dropped)
        note(doctor, WARNING, "store",
             "%s event%s dropped, as too large or while the daemon was away: see `xlact query "
             "--kind loss`",
             say_count(status->dropped).text, plural(status->dropped));
}

static void check_settings(struct doctor *doctor, const Wire__Status *status)
{
    if (*status->settings_problem)
        note(doctor, WARNING, "settings",
             "%s. The daemon keeps those that it had: mend the file, and send it SIGHUP",
             status->settings_problem);
    else if (*status->settings)
        note(doctor, WELL, "settings", "from %s", status->settings);
}

static void check_neighbours(struct doctor *doctor)
{
    struct neighbours neighbours;
    struct error error;
    if (neighbours_list(&neighbours, &error) < 0)
        note(doctor, WARNING, "hosts", "%s", error.text);
    int64_t size_bytes = 0, count = (int64_t)neighbours.count;
    for (size_t i = 0; i < neighbours.count; i++)
        size_bytes += neighbours.all[i].size_bytes;
    if (count > 0)
        note(doctor, WELL, "hosts", "what %s other host%s left in %s is read too, and takes %s",
             say_count(count).text, plural(count), neighbours.directory.text,
             say_size(size_bytes).text);
    neighbours_deinit(&neighbours);
}

static bool check_record_socket(struct doctor *doctor)
{
    struct remote *remote = &doctor->reading.remote;
    struct error error;
    note(doctor, WELL, "socket", "%s, which only records", remote->endpoint.address.sun_path);
    note(doctor, WELL, "permissions", "you may record; read the events on the host");
    if (remote_sync(remote, &error) < 0)
        note(doctor, FAULT, "store", "%s", error.text);
    return true;
}

static bool check_daemon(struct doctor *doctor)
{
    struct remote *remote = &doctor->reading.remote;
    const Wire__Status *status;
    struct error error;
    if ((delivery_make(remote, &error) ?: remote_status(remote, &status, &error)) != 0) {
        if (remote->records_only)
            return check_record_socket(doctor);
        note(doctor, FAULT, "daemon", "%s", error.text);
        return false;
    }
    const struct endpoint *endpoint = &remote->endpoint;
    bool same_version = strcmp(status->version, XLACT_VERSION) == 0;
    note(doctor, same_version ? WELL : WARNING, "daemon", "xlactd %s, pid %" PRId64 "%s",
         status->version, status->pid,
         same_version ? "" : "; this command is " XLACT_VERSION ": upgrade the older, and restart");
    note(doctor, WELL, "socket", "%s, %s", endpoint->address.sun_path,
         endpoint->named      ? "as named"
         : endpoint->personal ? "your own"
                              : "the system's");
    note(doctor, WELL, "permissions", "you may record, and read %s",
         status->all_users ? "every event in this store"
                           : "your own events; the daemon's group, xlact, reads everyone's");
    check_settings(doctor, status);
    check_store(doctor, status);
    if (endpoint->personal || !endpoint->named)
        check_neighbours(doctor);
    return true;
}

static void take_event(void *context, const struct event_view *event)
{
    struct doctor *doctor = context;
    const char *name = event_text(event, FIELD_NAME);
    if (event_has(event, FIELD_FRAMEWORK))
        note(doctor, WELL, "framework", "%s %s", event_text(event, FIELD_FRAMEWORK),
             event_text(event, FIELD_FRAMEWORK_VERSION));
    if (event_number(event, FIELD_KIND) == KIND_JIT_LEVEL) {
        const char *hindrance = jit_level_hindrance(event);
        note(doctor, hindrance ? WARNING : WELL, "jit level",
             "%s, where the program asked for %s: %s",
             jit_level_name(event, FIELD_GENERAL_JIT_LEVEL),
             jit_level_name(event, FIELD_GLOBAL_JIT_LEVEL), hindrance ?: "auto-clustering is on");
    } else if (!event_has(event, FIELD_ERROR)) {
        note(doctor, WELL, "hook", "%s attached", name);
    } else {
        note(doctor, hook_is_vital(name) ? FAULT : WARNING, "hook", "%s is missing: %s", name,
             event_text(event, FIELD_ERROR));
    }
}

static int count_events(struct doctor *doctor, int64_t *count, struct error *error)
{
    Wire__Query query = doctor->reading.selection.query;
    query.count_by = (char *)fields[FIELD_RUN].name;
    struct totals totals;
    totals_init(&totals, FIELD_RUN);
    int r = reading_ask(&doctor->reading, &query, &totals.consumer, error);
    *count = totals.all ? totals.all->tally.count : 0;
    if (*count > 0)
        note(doctor, WELL, "run", "%s has %s event%s", totals.all->value.text,
             say_count(*count).text, plural(*count));
    totals_deinit(&totals);
    return r;
}

static void check_run(struct doctor *doctor, enum state if_silent)
{
    struct reading *reading = &doctor->reading;
    if (reading->remote.records_only) {
        note(doctor, WELL, "run", "to examine it, run `xlact doctor --run %s` on the host",
             reading->selection.query.run);
        return;
    }
    struct error error;
    int64_t count;
    int r = count_events(doctor, &count, &error)
                ?: reading_fold(reading, &reading->selection,
                                1u << KIND_HOOK | 1u << KIND_JIT_LEVEL, take_event, doctor, &error);
    if (r < 0 && strcmp(reading->selection.query.run, "last") == 0)
        note(doctor, WARNING, "run", "there is none to examine: try `xlact doctor -- COMMAND`");
    else if (r < 0)
        note(doctor, FAULT, "run", "%s", error.text);
    else if (count == 0)
        note(doctor, if_silent, "run", "%s (then it must `import xlact` itself)",
             JOB_NOTHING_ATTACHED);
}

/* Its output goes to stderr, so that stdout holds only the findings. */
static void examine_command(struct doctor *doctor, char **command)
{
    static struct job job;
    job = (struct job){&doctor->reading.remote, command, .output_to_stderr = true};
    doctor->reading.all_hosts = false;
    struct error error;
    if (job_run(&job, &error) < 0)
        note(doctor, FAULT, "command", "%s", error.text);
    if (WIFEXITED(job.status) && job.status != 0)
        note(doctor, WARNING, "command", "it exited with status %d", WEXITSTATUS(job.status));
    else if (job.status != 0)
        note(doctor, WARNING, "command", "it was killed: %s", strsignal(WTERMSIG(job.status)));
    doctor->reading.remote.patience_ms = REMOTE_PATIENCE_MS;
    doctor->reading.selection.query.run = job.id.text;
    doctor->reading.selection.query.since_us = job.started_ns / NS_PER_US;
    check_run(doctor, FAULT);
}

int command_doctor(int argc, char **argv)
{
    static struct doctor doctor;
    struct reading *reading = &doctor.reading;
    char **command = argv + reading_parse(reading, &usage, argc, argv, reading_take);
    Wire__Query *query = &reading->selection.query;
    if (*command && *query->run)
        flags_refuse(&usage, "give either --run or a command");
    query->run = *query->run ? query->run : "last";

    AUTO(json_decref) json_t *findings = doctor.findings = json_object();
    bool reachable = check_daemon(&doctor);
    check_installation(&doctor);
    if (reachable && *command)
        examine_command(&doctor, command);
    else if (reachable)
        check_run(&doctor, WARNING);

    AUTO(json_decref) json_t *rows = table_sorted(findings, "");
    reading->no_pager = true;
    reading_open_output(reading);
    if (reading->output.format == FORMAT_SHORT) {
        printf("%s\n", doctor.faults ? "Something needs mending." : "xlact is in working order.");
        table_print(reading, columns, rows, INT64_MAX);
    } else {
        table_print_header(reading, columns);
        table_print_records(reading, columns, rows);
    }
    remote_deinit(&reading->remote);
    return doctor.faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
