#include "storage/neighbours.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "proto/endpoint.h"

#define HEX4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define TAG_PATTERN "*-" HEX4 HEX4
#define SPARED_US (US_PER_S * 7 * 86400)

/* Whether `name` is a host's tag and then something that matches `ending`, which has this length.
 */
static bool split_tag(const char *name, const char *ending, size_t ending_length,
                      struct host_tag *tag)
{
    size_t length = strlen(name) - MIN(strlen(name), ending_length);
    snprintf(tag->text, sizeof tag->text, "%.*s", (int)length, name);
    return length < sizeof tag->text && fnmatch(TAG_PATTERN, tag->text, 0) == 0 &&
           fnmatch(ending, name + length, 0) == 0;
}

static struct path file_of(const struct neighbours *neighbours, const struct host_tag *tag,
                           const char *suffix)
{
    struct path path = {""};
    path_format(&path, "%s/%s%s", neighbours->directory.text, tag->text, suffix);
    return path;
}

/* A copy or an export may be named like a host's store: a date has eight hexadecimal digits. */
static bool is_a_daemons(const struct neighbours *neighbours, const struct host_tag *tag)
{
    struct path stem = file_of(neighbours, tag, "");
    return files_exist(stem.text, ".db.lock") || files_exist(stem.text, ".log");
}

static struct neighbour *find_or_add(struct neighbours *neighbours, const struct host_tag *tag)
{
    for (size_t i = neighbours->count; i-- > 0;)
        if (strcmp(neighbours->all[i].tag.text, tag->text) == 0)
            return &neighbours->all[i];
    struct neighbour *all = reallocarray(neighbours->all, neighbours->count + 1, sizeof *all);
    if (!all)
        return NULL;
    neighbours->all = all;
    all[neighbours->count] = (struct neighbour){*tag};
    return &all[neighbours->count++];
}

static bool count_file(struct neighbour *neighbour, const char *path, const char *suffix)
{
    struct path name;
    struct stat status;
    if (path_format(&name, "%s%s", path, suffix) < 0 || stat(name.text, &status) < 0)
        return false;
    neighbour->size_bytes += status.st_size;
    neighbour->written_us = MAX(neighbour->written_us, timespec_ns(status.st_mtim) / NS_PER_US);
    return true;
}

/* Calls `take` with each entry of `directory` that is named for a host's store, or for its spool.
 */
static int walk(const char *directory, bool spools,
                int (*take)(void *context, const struct host_tag *tag, const char *path),
                void *context)
{
    struct path parent, path;
    struct host_tag tag;
    int r = path_format(&parent, "%s%s", directory, spools ? "/" SPOOL_DIRECTORY : "");
    AUTO(closedir) DIR *entries = r == 0 ? opendir(parent.text) : NULL;
    for (const struct dirent *entry; r == 0 && entries && (entry = readdir(entries));)
        if ((spools ? split_tag(entry->d_name, "-" HEX4 HEX4 HEX4 HEX4, 17, &tag)
                    : split_tag(entry->d_name, ".db", 3, &tag)) &&
            path_format(&path, "%s/%s", parent.text, entry->d_name) == 0)
            r = take(context, &tag, path.text);
    return r;
}

static int walk_files(const char *directory, int (*take)(void *context, const char *path),
                      void *context)
{
    struct path path;
    int r = 0;
    AUTO(closedir) DIR *entries = opendir(directory);
    for (const struct dirent *entry; r == 0 && entries && (entry = readdir(entries));)
        if (*entry->d_name != '.' && path_format(&path, "%s/%s", directory, entry->d_name) == 0)
            r = take(context, path.text);
    return r;
}

struct listing {
    struct neighbours *neighbours;
    struct host_tag own;
    const struct host_tag *spooler;
};

static int list_store(void *context, const struct host_tag *tag, const char *path)
{
    struct listing *listing = context;
    if (strcmp(tag->text, listing->own.text) == 0 || !is_a_daemons(listing->neighbours, tag))
        return 0;
    struct neighbour *neighbour = find_or_add(listing->neighbours, tag);
    if (!neighbour)
        return -ENOMEM;
    neighbour->has_store = count_file(neighbour, path, "");
    count_file(neighbour, path, "-wal");
    count_file(neighbour, path, ".lock");
    return 0;
}

static int list_spool_file(void *context, const char *path)
{
    struct listing *listing = context;
    struct neighbour *neighbour = find_or_add(listing->neighbours, listing->spooler);
    if (!neighbour)
        return -ENOMEM;
    neighbour->has_spool |= count_file(neighbour, path, "") && endpoint_is_spool_file(path);
    return 0;
}

static int list_spool(void *context, const struct host_tag *tag, const char *path)
{
    struct listing *listing = context;
    listing->spooler = tag;
    return strcmp(tag->text, listing->own.text) == 0 ? 0
                                                     : walk_files(path, list_spool_file, listing);
}

static int compare_written(const void *first, const void *second)
{
    const struct neighbour *a = first, *b = second;
    return a->written_us == b->written_us  ? strcmp(a->tag.text, b->tag.text)
           : a->written_us > b->written_us ? -1
                                           : 1;
}

int neighbours_list(struct neighbours *neighbours, struct error *error)
{
    *neighbours = (struct neighbours){0};
    const char *directory = neighbours->directory.text;
    if (dirs_state(&neighbours->directory) < 0 || !dirs_is_private(directory))
        return 0;
    struct listing listing = {neighbours, dirs_host_tag()};
    int r =
        walk(directory, false, list_store, &listing) ?: walk(directory, true, list_spool, &listing);
    if (r < 0)
        return fail(error, r, "cannot list %s: %s", directory, strerror(-r));
    if (neighbours->all)
        qsort(neighbours->all, neighbours->count, sizeof *neighbours->all, compare_written);
    return 0;
}

void neighbours_deinit(struct neighbours *neighbours)
{
    free(TAKE(neighbours->all));
    neighbours->count = 0;
}

struct path neighbours_store(const struct neighbours *neighbours, const struct host_tag *tag)
{
    return file_of(neighbours, tag, ".db");
}

struct visit {
    const struct host_tag *tag;
    int (*take)(void *context, const char *path);
    void *context;
};

static int visit_spool(void *context, const struct host_tag *tag, const char *path)
{
    const struct visit *visit = context;
    return strcmp(tag->text, visit->tag->text) == 0 ? walk_files(path, visit->take, visit->context)
                                                    : 0;
}

int neighbours_walk_spool(const struct neighbours *neighbours, const struct host_tag *tag,
                          int (*take)(void *context, const char *path), void *context)
{
    return walk(neighbours->directory.text, true, visit_spool, &(struct visit){tag, take, context});
}

static int remove_file(void *context, const char *path)
{
    unlink(path);
    return 0;
}

static void remove_directory(const char *path)
{
    walk_files(path, remove_file, NULL);
    rmdir(path);
}

static int remove_spool(void *doomed, const struct host_tag *tag, const char *path)
{
    if (strcmp(tag->text, ((struct host_tag *)doomed)->text) == 0)
        remove_directory(path);
    return 0;
}

static bool remove_neighbour(const struct neighbours *neighbours, struct host_tag tag)
{
    struct path store = neighbours_store(neighbours, &tag);
    struct error error;
    AUTO(close) int lock_fd = files_lock(store.text, &error);
    if (lock_fd < 0)
        return false;
    files_remove(store.text);
    unlink(file_of(neighbours, &tag, ".log").text);
    unlink(file_of(neighbours, &tag, ".sock").text);
    remove_directory(file_of(neighbours, &tag, "").text);
    walk(neighbours->directory.text, true, remove_spool, &tag);
    files_remove_lock(store.text);
    return true;
}

void neighbours_prune(const struct neighbours *neighbours, struct store_limits limits,
                      void (*tell)(const struct neighbour *removed))
{
    int64_t now_us = realtime_us(), newer_bytes = 0;
    for (size_t i = 0; i < neighbours->count; i++) {
        const struct neighbour *each = &neighbours->all[i];
        int64_t silent_us = now_us - each->written_us;
        bool is_displaced = newer_bytes >= limits.max_size_bytes && silent_us > SPARED_US;
        newer_bytes += each->size_bytes;
        bool expired = limits.max_age_us && silent_us > MAX(limits.max_age_us, NEIGHBOURS_SKEW_US);
        if ((expired || is_displaced) && remove_neighbour(neighbours, each->tag))
            tell(each);
    }
}
