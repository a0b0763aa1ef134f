/*
 * Where one user's files live. The library, the daemon and the command must all reach the same
 * answer, and none may trust a directory that another user could have prepared.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct path {
    char text[PATH_MAX];
};

/* Returns 0 or -ENAMETOOLONG. The arguments may point into `path`. */
int path_format(struct path *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Splits off the last component. `parent` may be the storage behind `path`. */
int path_parent(struct path *parent, const char *path);

/* An absolute path with its links resolved as far as it exists, so that aliases compare equal. */
int path_canonical(struct path *canonical, const char *path);

/* Whether both exist, and are one file. */
bool path_is_same_file(const char *a, const char *b);

/* A path given relative to the directory of the running executable. */
int path_beside_executable(struct path *path, const char *relative);

/* For sockets: $XDG_RUNTIME_DIR/xlact, else xlact-UID under the temporary directory. */
int dirs_runtime(struct path *path);

/* For stores and spools: $XDG_STATE_HOME/xlact, else under the home, else dirs_runtime(). */
int dirs_state(struct path *path);

/* The same for $XDG_CACHE_HOME. */
int dirs_cache(struct path *path);

/* The same for $XDG_CONFIG_HOME, but -ENOENT with no home: others can make the last resort. */
int dirs_config(struct path *path);

/* This host's own file in dirs_state(), such as its store for the suffix ".db". */
int dirs_host_file(struct path *path, const char *suffix);

/* Whether `path` is a directory, not a link, that the caller owns and nobody else may write. */
bool dirs_is_private(const char *path);

/* Creates it and its parents. Returns -EPERM if what is there fails dirs_is_private(). */
int dirs_make_private(const char *path);

/* Tells this host from the others that share a home directory. Safe in a file name. */
struct host_tag {
    char text[HOST_NAME_MAX + 16];
};

struct host_tag dirs_host_tag(void);

/* The part of a tag that is the host's name. */
struct host_tag dirs_host_name(struct host_tag tag);
