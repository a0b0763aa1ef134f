#include "client/cli/suggest.h"

#include <signal.h>

#include "base/hash.h"
#include "client/cli/common/table.h"
#include "client/cli/source/selection.h"
#include "client/cli/source/source.h"

enum {
    PATIENCE_S = 1,
    STORED_MAX = 200, /* of one kind: the newest runs, or the values of a field */
};

struct seen {
    UT_hash_handle hh;
    char text[];
};

/* Offers each stored value once, as it comes. */
struct harvest {
    struct consumer consumer;
    struct completion *completion;
    field_set fields;
    struct seen *seen;
};

static bool take_row(struct sink *sink, const struct row *row)
{
    struct harvest *harvest = (struct harvest *)sink;
    const char *typed = completion_typed(harvest->completion);
    FOR_EACH_FIELD(id, harvest->fields & row->event->present) {
        const char *text = event_text(row->event, id);
        struct seen *seen;
        HASH_FIND_STR(harvest->seen, text, seen);
        if (seen || strncmp(text, typed, strlen(typed)) != 0)
            continue;
        seen = table_allocate(sizeof *seen + strlen(text) + 1);
        memcpy(seen->text, text, strlen(text) + 1);
        HASH_ADD_STR(harvest->seen, text, seen);
        completion_offer(harvest->completion, text,
                         event_text(row->event, FIELD_COMMAND)[0]
                             ? event_text(row->event, FIELD_COMMAND)
                             : event_text(row->event, FIELD_PROGRAM));
        fflush(stdout);
    }
    return HASH_COUNT(harvest->seen) < STORED_MAX;
}

static void ignore_notice(struct sink *sink, const char *message)
{
}

static void give_up(int number)
{
    _exit(EXIT_SUCCESS);
}

/* A shell expands the tilde only when it runs the line. */
static const char *given_path(const struct completion *completion, const char *option,
                              struct path *path)
{
    const char *text = completion_given(completion, option), *home = getenv("HOME");
    if (text && home && strncmp(text, "~/", 2) == 0 &&
        path_format(path, "%s%s", home, text + 1) == 0)
        return path->text;
    return text;
}

/* A failure only means that there is less to offer. */
static void offer_stored(struct completion *completion, const Wire__Query *query, field_set set)
{
    fflush(stdout);
    signal(SIGALRM, give_up);
    alarm(PATIENCE_S);

    struct harvest harvest = {{{take_row, ignore_notice}}, completion, set};
    struct path path;
    struct error error;
    AUTO_REMOTE struct remote remote = REMOTE_INIT;
    const char *db_path = given_path(completion, "db", &path);
    remote.socket_path = db_path ? NULL : given_path(completion, "socket", &path);
    remote.starts_none = true;
    if (db_path)
        source_read_file(db_path, query, &harvest.consumer, &error);
    else
        source_ask_daemon(&remote, query, &harvest.consumer, &error);
    HASH_FREE_ALL(harvest.seen);
}

static void offer_of_processes(struct completion *completion, field_set set)
{
    Wire__Query query = WIRE__QUERY__INIT;
    query.processes = query.reverse = true;
    offer_stored(completion, &query, set);
}

static void offer_runs(struct completion *completion)
{
    offer_of_processes(completion, FIELD_BIT(FIELD_RUN) | FIELD_BIT(FIELD_RUN_NAME));
}

/* From the run that the line names, or else the last. */
static void offer_of_events(struct completion *completion, enum field_id field,
                            enum event_kind kind)
{
    struct selection selection;
    struct error error;
    selection_init(&selection);
    selection.query.run = (char *)(completion_given(completion, "run") ?: "last");
    selection.query.count_by = (char *)fields[field].name;
    if (kind != KIND_UNKNOWN)
        selection_add_kind(&selection, WIRE__CONDITION__TEST__EQUAL, kind, &error);
    offer_stored(completion, &selection.query, FIELD_BIT(field));
}

static void offer_values_of(struct completion *completion, enum field_id id)
{
    const struct field *field = &fields[id];
    for (unsigned i = 0; field->choices && i < field->choices->n_values; i++)
        completion_offer(completion, field->choices->values[i].name, "");
    if (field->type == TYPE_BOOLEAN) {
        completion_offer(completion, "true", "");
        completion_offer(completion, "false", "");
    } else if (field->type == TYPE_TEXT && field->home == HOME_PROCESS) {
        offer_of_processes(completion, FIELD_BIT(id));
    } else if (field->type == TYPE_TEXT) {
        offer_of_events(completion, id, KIND_UNKNOWN);
    }
}

/* Of one with commas between its items, the last. */
static void offer_list_of(struct completion *completion, enum field_id id)
{
    const char *comma = strrchr(completion_typed(completion), ',');
    if (comma)
        completion->lead = (size_t)(comma + 1 - completion->word);
    offer_values_of(completion, id);
}

static void offer_fields(struct completion *completion, field_set set, const char *suffix)
{
    FOR_EACH_FIELD(id, set) {
        char text[64];
        snprintf(text, sizeof text, "%s%s", fields[id].name, suffix);
        completion_offer(completion, text, "");
    }
}

static void suggest_for_option(struct completion *completion, const char *name)
{
    static const char *const days[] = {"now", "today", "yesterday"};
    bool filters = strstr(completion->list->usage->synopsis, "FIELD=VALUE");
    int field = filters ? field_among(EVENT_FIELDS, name) : -1;

    if (completion_takes(completion, "FIELD"))
        offer_fields(completion, EVENT_FIELDS, "");
    else if (completion_takes(completion, "KIND"))
        offer_list_of(completion, FIELD_KIND);
    else if (completion_takes(completion, "WARNING"))
        offer_list_of(completion, FIELD_WARNING);
    else if (completion_takes(completion, "RUN") || strcmp(name, "run") == 0)
        offer_runs(completion);
    else if (completion_takes(completion, "SCOPE"))
        offer_values_of(completion, FIELD_ANNOTATION);
    else if (field >= 0)
        offer_values_of(completion, field);
    else if (strcmp(name, "since") == 0 || strcmp(name, "until") == 0)
        for (size_t i = 0; i < ARRAY_LENGTH(days); i++)
            completion_offer(completion, days[i], "");
}

static void suggest_for_filter(struct completion *completion, const char *equals)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(completion->word, "!="), completion->word);
    int field = field_among(EVENT_FIELDS, name);
    completion->lead = (size_t)(equals + 1 - completion->word);
    if (field >= 0)
        offer_values_of(completion, field);
}

/* The synopsis says what the arguments are. Fields would bury the others, so they come last. */
static void suggest_for_argument(struct completion *completion)
{
    const struct usage *usage = completion->list->usage;
    const char *equals = strchr(completion->word, '=');
    bool filters = strstr(usage->synopsis, "FIELD=VALUE");
    if (filters && equals) {
        suggest_for_filter(completion, equals);
        return;
    }

    bool takes_runs = strstr(usage->synopsis, "[A [B]]");
    bool takes_files = takes_runs || strstr(usage->synopsis, "FILE");
    if (takes_files)
        completion_offer_files(completion);
    if (takes_runs) {
        completion_offer(completion, "last", "");
        offer_runs(completion);
    } else if (strcmp(usage->command, "xlact why") == 0) {
        offer_of_events(completion, FIELD_NAME, KIND_COMPILATION);
    }
    if (filters && (!completion->offered || (takes_files && *completion->word)))
        offer_fields(completion, EVENT_FIELDS & ~FIELD_BIT(FIELD_TIME), "=");
}

void suggest_values(struct completion *completion)
{
    if (completion->flag)
        suggest_for_option(completion, completion->flag->name);
    else
        suggest_for_argument(completion);
}
