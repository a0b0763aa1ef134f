/* The files of a store, apart from what SQLite keeps in them: its lock, its modes, its size. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/dirs.h"
#include "base/error.h"

#define NO_GROUP ((gid_t)-1)

/* Makes the caller the store's one writer. Returns the descriptor that holds the lock. */
int files_lock(const char *path, struct error *error);

/* Locks again if the file that `fd` holds has been deleted or moved. */
int files_renew_lock(const char *path, int *fd, struct error *error);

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
