/* The files of a store, apart from what SQLite keeps in them: its lock, its modes, its size. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/dirs.h"
#include "base/error.h"

#define NO_GROUP ((gid_t)-1)
#define FILES_MAGIC "SQLite format 3" /* how a store starts, with its NUL */

/* Makes the caller the store's one writer. Returns the descriptor that holds the lock. */
int files_lock(const char *path, struct error *error);

/* Locks again if the file that `fd` holds has been deleted or moved. */
int files_renew_lock(const char *path, int *fd, struct error *error);

/* Some network file systems keep locks within a host, so a writer with jobs also gives this sign.
 */
#define FILES_BEAT_NS NS_PER_S
void files_beat(int lock_fd);

struct beat {
    int64_t time_ns;
    int64_t missed_ns; /* on the monotonic clock: when the next is too late */
};

struct beat files_last_beat(const char *path);

/*
 * By its lock, or else by a beat after the one `seen`. If that was recent, it waits a little for
 * the next. Whoever asks about many stores looks at all first, and so waits only once.
 */
bool files_have_writer(const char *path, struct beat seen);

/* Only while holding the lock. */
void files_remove_lock(const char *path);
void files_remove(const char *path);

bool files_exist(const char *path, const char *suffix);

/* Refuses any file of a store that is locked, or whose log would be applied to its successor. */
int files_check_replaceable(const char *path, struct error *error);

/*
 * Returns the descriptor of a private file that has no name, so that nothing is left however the
 * process ends. `open_too` may be NULL; it is called in the moment for which the file has one.
 */
int files_make_scratch(void (*open_too)(void *context, const char *path), void *context,
                       struct error *error);

/* Refuses a store that another host is writing: a write-ahead log needs shared memory. */
int files_check_host(const char *path, struct error *error);

/* What a file's header says, read without SQLite, which may write to a file that it opens. */
struct file_header {
    bool has_tables;
    int64_t application_id, format;
};

/* Creates the file, for its owner alone, if it is missing. */
int files_read_header(const char *path, struct file_header *header, struct error *error);

/* Leaves the files to their owner, and to `group` for reading if they can be given to it. */
int files_restrict(const char *path, gid_t group, struct error *error);

/* Renames the files, and overwrites none. */
int files_set_aside(const char *path, struct path *aside, struct error *error);

int64_t files_size_bytes(const char *path);
