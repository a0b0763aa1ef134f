#include "client/cli/forward/lag.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "client/cli/common/table.h"
#include "client/cli/source/source.h"

int lag_directory(struct path *directory)
{
    const char *named = getenv("XLACT_FORWARD_STATE");
    return named && *named ? path_format(directory, "%s", named)
                           : dirs_host_file(directory, ".forward");
}

static bool ignore_row(struct sink *sink, const struct row *row)
{
    return true;
}

static int ask_total(struct remote *remote, struct horizon *horizon, struct error *error)
{
    const Wire__Status *status = NULL;
    int r = remote_status(remote, &status, error);
    if (r < 0)
        return r;
    horizon->total = status->events + status->evicted;
    horizon->evicted = status->evicted;
    horizon->all_users = status->all_users;
    path_format(&horizon->store_path, "%s", status->store);
    return 0;
}

int lag_ask_horizon(struct remote *remote, struct horizon *horizon, struct error *error)
{
    Wire__Limit none = WIRE__LIMIT__INIT;
    Wire__Query query = WIRE__QUERY__INIT;
    query.last = &none;
    struct consumer consumer = {{ignore_row, source_ignore_notice}};
    struct horizon later = {0};
    int r = ask_total(remote, horizon, error)
                ?: source_ask_daemon(remote, &query, &consumer, error)
                       ?: ask_total(remote, &later, error);
    if (r < 0)
        return r;
    horizon->store = consumer.cursor.store;
    horizon->last_id = consumer.cursor.id;
    if (later.total < horizon->total)
        return fail(error, -ESTALE, "the daemon has just begun a new store");

    /* Ids count everyone's events, unless the store began as an extract of another. */
    if (horizon->all_users && horizon->last_id >= horizon->total && horizon->last_id <= later.total)
        horizon->total = horizon->last_id;
    return 0;
}

int lag_write_note(struct lag_note *note, const struct place *place, struct error *error)
{
    AUTO(json_decref) json_t *content = json_object();
    json_object_set_new(content, "destination", table_string(note->destination));
    json_object_set_new(content, "store_path", table_string(note->store_path));
    json_object_set_new(content, "problem", table_string(note->problem));
    table_add(content, "store", place->store);
    table_add(content, "all_users", place->all_users);
    table_add(content, "cursor", place->cursor);
    table_add(content, "passed", place->passed);
    table_add(content, "missing", place->missing);
    table_add(content, "rejected", place->rejected);
    table_add(content, "caught_up_us", place->caught_up_us);

    /* It is locked before anyone else can open it, so nobody can be in the way. */
    struct path draft = {""};
    path_format(&draft, "%s.new", note->path.text);
    unlink(draft.text);
    AUTO(close) int fd = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0 ||
        json_dumpfd(content, fd, JSON_COMPACT) < 0 || fchmod(fd, 0644) < 0 ||
        rename(draft.text, note->path.text) < 0)
        return fail(error, -errno, "cannot write %s: %s", note->path.text, strerror(errno));
    close_at(&note->fd);
    note->fd = take_fd(&fd);
    return 0;
}

/* One that has just been replaced is no longer locked, though its forwarder runs. */
static json_t *read_note(const char *path)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct flock lock = {.l_type = F_RDLCK};
    struct stat status;
    if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0 || fstat(fd, &status) < 0)
        return NULL;
    json_t *note = json_loadfd(fd, 0, NULL);
    json_object_set_new(note, "running",
                        json_boolean(lock.l_type != F_UNLCK || status.st_nlink == 0));
    json_object_set_new(note, "own", json_boolean(status.st_uid == geteuid()));
    return note;
}

static void read_notes(const char *directory, json_t *notes)
{
    AUTO(closedir) DIR *entries = opendir(directory);
    struct path path;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (dot && strcmp(dot, ".json") == 0 &&
            path_format(&path, "%s/%s", directory, entry->d_name) == 0)
            json_array_append_new(notes, read_note(path.text));
    }
}

static json_t *judge(const json_t *note, const struct horizon *horizon)
{
    /* One that sees a single user's events is as far behind as that user has events left. */
    bool by_count =
        !table_number(note, "all_users") && !horizon->all_users && table_flag(note, "own");
    int64_t done = table_number(note, by_count ? "passed" : "cursor");
    if ((uint64_t)table_number(note, "store") != horizon->store)
        done = 0;
    int64_t behind = MAX((by_count ? horizon->total : horizon->last_id) - MAX(done, 0), 0);
    int64_t caught_up_us = MAX(table_number(note, "caught_up_us"), 0);

    json_t *row = json_object();
    json_object_set_new(row, "destination", table_string(table_text(note, "destination")));
    json_object_set(row, "running", json_object_get(note, "running"));
    table_add(row, "behind", behind);
    table_add(row, "behind_us", behind ? MAX(realtime_us() - caught_up_us, 0) : 0);
    table_add(row, "missing", table_number(note, "missing"));
    table_add(row, "rejected", table_number(note, "rejected"));
    json_object_set_new(row, "problem", table_string(table_text(note, "problem")));
    return row;
}

int lag_list(struct remote *remote, json_t **forwarders, struct error *error)
{
    AUTO(json_decref) json_t *notes = json_array();
    struct path own = {""};
    read_notes(LAG_SYSTEM_DIRECTORY, notes);
    if (lag_directory(&own) == 0 && !path_is_same_file(own.text, LAG_SYSTEM_DIRECTORY))
        read_notes(own.text, notes);

    struct horizon horizon = {0};
    int r = json_array_size(notes) > 0 ? lag_ask_horizon(remote, &horizon, error) : 0;
    if (r < 0)
        return r;
    AUTO(json_decref) json_t *store_path = table_string(horizon.store_path.text);
    AUTO(json_decref) json_t *rows = json_array();
    size_t i;
    json_t *note;
    json_array_foreach(notes, i, note)
        if (json_equal(json_object_get(note, "store_path"), store_path))
            json_array_append_new(rows, judge(note, &horizon));
    *forwarders = table_sorted(rows, "behind");
    return 0;
}
