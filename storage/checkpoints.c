#include "storage/checkpoints.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/cleanup.h"

enum {
    STRETCH_PAGES = 32,
};

/* SQLite holds no lock on the log's file, so closing another descriptor of it drops none. */
static void start_writing_log(sqlite3 *connection, const char *schema)
{
    const char *path = sqlite3_filename_wal(sqlite3_db_filename(connection, schema));
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

/* A checkpoint that fails is tried after the next commit, and this one holds all the same. */
static int on_commit(void *context, sqlite3 *connection, const char *schema, int pages)
{
    struct checkpoints *checkpoints = context;
    if (pages >= checkpoints->due_pages) {
        sqlite3_wal_checkpoint(connection, schema);
    } else if (abs(pages - checkpoints->started_pages) >= STRETCH_PAGES) {
        start_writing_log(connection, schema);
        checkpoints->started_pages = pages;
    }
    return SQLITE_OK;
}

void checkpoints_install(struct checkpoints *checkpoints, sqlite3 *connection, int due_pages)
{
    *checkpoints = (struct checkpoints){due_pages};
    sqlite3_wal_hook(connection, on_commit, checkpoints);
}
