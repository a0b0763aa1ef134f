/* `xlact status`. */
#include <errno.h>
#include <inttypes.h>

#include "base/units.h"
#include "client/cli/commands.h"
#include "client/cli/common/table.h"
#include "client/cli/forward/lag.h"
#include "client/cli/output.h"
#include "client/cli/source/delivery.h"
#include "storage/catalog.h"

static const struct flag flags[] = {
    {"output", 'o', "FORMAT", "short, json or csv"},
    SOCKET_FLAG,
    DB_FLAG,
    {0},
};

static const struct usage usage = {
    "xlact status", "[OPTION]...",
    "Says whether the daemon is well, what it holds, what has been lost, and how far behind each\n"
    "forwarder is. The counts are those of the users whose events you may see. Exits 1 if events\n"
    "are not being stored.",
    .tables = {flags}};

struct inquiry {
    struct remote remote;
    const char **db_paths;
    size_t n_dbs, n_printed;
    enum format format;
    json_t *forwarders;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    struct inquiry *inquiry = context;
    if (flag == 'o')
        return output_parse_format(value, &inquiry->format, error);
    *(flag == FLAG_DB ? &inquiry->db_paths[inquiry->n_dbs++] : &inquiry->remote.socket_path) =
        value;
    return 0;
}

static void print_text(const char *lead, const char *text, enum text_style style)
{
    fputs(lead, stdout);
    text_write(stdout, text, strlen(text), style);
}

/* The message's own field names are the keys, so a new counter needs no code here. */
static void print_record(const Wire__Status *status, const json_t *forwarders, bool json,
                         bool heading)
{
    const ProtobufCMessageDescriptor *type = &wire__status__descriptor;
    for (unsigned i = 0; heading && !json && i < type->n_fields; i++)
        printf("%s%c", type->fields[i].name, i + 1 < type->n_fields ? ',' : '\n');

    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        const void *value = (const char *)status + field->offset;
        if (json)
            printf("%c\"%s\":", i ? ',' : '{', field->name);
        else if (i)
            putchar(',');

        if (field->type == PROTOBUF_C_TYPE_STRING)
            print_text("", *(char *const *)value, json ? TEXT_JSON : TEXT_CSV);
        else if (field->type == PROTOBUF_C_TYPE_BOOL)
            fputs(*(const protobuf_c_boolean *)value ? "true" : "false", stdout);
        else
            printf("%" PRId64, *(const int64_t *)value);
    }
    AUTO(free) char *list = json && forwarders ? json_dumps(forwarders, JSON_COMPACT) : NULL;
    if (list)
        print_text(",\"forwarders\":", list, TEXT_JSON_CODE);
    puts(json ? "}" : "");
}

static void print_daemon(const Wire__Status *status, const struct remote *remote)
{
    print_text(*status->problem ? "State    NOT STORING: " : "State    well", status->problem,
               TEXT_TERMINAL);
    print_text("\nDaemon   xlactd ", status->version, TEXT_TERMINAL);
    printf(", pid %" PRId64 ", up %s", status->pid, say_duration(status->uptime_us).text);
    print_text(", at ", remote->endpoint.address.sun_path, TEXT_TERMINAL);
    printf("\nClients  %s recording, %s listening, %s buffered\n",
           say_count(status->producers).text, say_count(status->listeners).text,
           say_size(status->held_bytes).text);
    printf("Refused  %s connection%s, %s garbled, %s stalled\n",
           say_count(status->refused_connections).text, plural(status->refused_connections),
           say_count(status->refused_frames).text, say_count(status->stalled_connections).text);
    if (*status->settings_problem) {
        print_text("Settings NOT RELOADED: ", status->settings_problem, TEXT_TERMINAL);
        putchar('\n');
    }
}

static void print_store(const Wire__Status *status)
{
    print_text("Store    ", status->store, TEXT_TERMINAL);
    printf(", %s", say_size(status->size_bytes).text);
    if (status->max_size_bytes)
        printf(" of %s", say_size(status->max_size_bytes).text);
    if (status->max_age_us)
        printf(", for %s", say_duration(status->max_age_us).text);
    if (*status->set_aside)
        print_text("\nDamaged  an earlier store was set aside as ", status->set_aside,
                   TEXT_TERMINAL);

    printf("\nEvents   %s from %s process%s%s; %s removed by retention\n",
           say_count(status->events).text, say_count(status->processes).text,
           status->processes == 1 ? "" : "es", status->all_users ? "" : " of yours",
           say_count(status->evicted).text);
    if (status->dropped || status->incomplete)
        printf("Lost     %s dropped (`xlact query --kind loss`), %s process%s incomplete\n",
               say_count(status->dropped).text, say_count(status->incomplete).text,
               status->incomplete == 1 ? "" : "es");
    else
        puts("Lost     nothing");
}

static void print_forwarder(const json_t *forwarder)
{
    int64_t behind = table_number(forwarder, "behind");
    int64_t missing = table_number(forwarder, "missing");
    int64_t rejected = table_number(forwarder, "rejected");
    print_text("Forward  ", table_text(forwarder, "destination"), TEXT_TERMINAL);
    fputs(table_flag(forwarder, "running") ? ": " : ": NOT RUNNING, ", stdout);
    if (behind)
        printf("%s event%s and %s behind", say_count(behind).text, plural(behind),
               say_duration(table_number(forwarder, "behind_us")).text);
    else
        fputs("caught up", stdout);
    if (missing)
        printf("; %s removed before they were sent", say_count(missing).text);
    if (rejected)
        printf("; %s rejected", say_count(rejected).text);
    if (*table_text(forwarder, "problem"))
        print_text("; ", table_text(forwarder, "problem"), TEXT_TERMINAL);
    putchar('\n');
}

static void print_status(const Wire__Status *status, const struct inquiry *inquiry)
{
    if (inquiry->format != FORMAT_SHORT) {
        print_record(status, inquiry->forwarders, inquiry->format == FORMAT_JSON,
                     inquiry->n_printed == 0);
        return;
    }
    if (inquiry->n_dbs == 0)
        print_daemon(status, &inquiry->remote);
    print_store(status);
    for (size_t i = 0; i < json_array_size(inquiry->forwarders); i++)
        print_forwarder(json_array_get(inquiry->forwarders, i));
}

static int inquire_of_file(const struct inquiry *inquiry, struct error *error)
{
    struct store store;
    Wire__Status status = WIRE__STATUS__INIT;
    int r = store_open_readonly(&store, inquiry->db_paths[inquiry->n_printed], error)
                ?: catalog_status(&store, (struct viewer){.sees_all = true}, &status, error);
    if (r == 0)
        print_status(&status, inquiry);
    store_close(&store);
    return r;
}

/* A store that cannot be read is for the daemon's own status to explain. */
static int list_forwarders(struct inquiry *inquiry, struct error *error)
{
    int r = lag_list(&inquiry->remote, &inquiry->forwarders, error);
    if (r != -EREMOTEIO && r != -ESTALE)
        return r;
    error_format(error, "cannot say how far behind the forwarders are: %.900s", error->text);
    say(error->text);
    return 0;
}

int command_status(int argc, char **argv)
{
    AUTO(free) const char **db_paths = table_allocate((size_t)argc * sizeof *db_paths);
    struct inquiry inquiry = {REMOTE_INIT, db_paths};
    flags_parse(&usage, argc, argv, take_flag, &inquiry);
    struct error error;
    int failed = 0;
    for (; !failed && inquiry.n_printed < inquiry.n_dbs; inquiry.n_printed++)
        failed = inquire_of_file(&inquiry, &error);
    if (inquiry.n_dbs > 0)
        return exit_status(failed, &error);

    const Wire__Status *status = NULL;
    int r =
        delivery_make(&inquiry.remote, &error) ?: list_forwarders(&inquiry, &error) ?: remote_status(&inquiry.remote, &status, &error);
    if (r == 0)
        print_status(status, &inquiry);
    bool sick = r == 0 && *status->problem;
    json_decref(inquiry.forwarders);
    remote_deinit(&inquiry.remote);
    return sick ? EXIT_FAILURE : exit_status(r, &error);
}
