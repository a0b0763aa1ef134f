/* The log's format is in SQLite's "Database File Format", section 4. */
#include "storage/afar.h"

#include <endian.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/dirs.h"
#include "base/hash.h"

enum {
    LEAST_PAGE_BYTES = 512,
};

struct log_header {
    uint32_t magic, format, page_bytes, checkpoints, salt[2], checksum[2];
};

struct frame_header {
    uint32_t page, pages_at_commit, salt[2], checksum[2];
};

/* What one look at the files finds. Each opens them, which makes NFS ask its server again. */
struct look {
    int db_fd, log_fd;
    struct stat db, log;
    struct log_header header; /* zeroed if there is none */
    uint64_t frames_digest;
    bool has_read_page;
};

struct afar {
    sqlite3_vfs vfs;
    char name[32];
    char *db_path, *log_path;
    struct look first;
    uint8_t *read_pages; /* a bit for each, since the last check */
    size_t read_pages_bytes;
    bool spoiled;
};

struct file {
    sqlite3_file base;
    struct afar *afar;
    bool is_log;
};

static void note_page(struct afar *afar, size_t page)
{
    if (page / 8 < afar->read_pages_bytes)
        afar->read_pages[page / 8] |= (uint8_t)(1u << page % 8);
    else
        afar->spoiled = true;
}

static bool was_read(const struct afar *afar, size_t page)
{
    return page / 8 < afar->read_pages_bytes && afar->read_pages[page / 8] & 1u << page % 8;
}

static int file_read(sqlite3_file *base, void *into, int size, sqlite3_int64 offset)
{
    const struct file *file = (struct file *)base;
    struct afar *afar = file->afar;
    ssize_t got =
        pread(file->is_log ? afar->first.log_fd : afar->first.db_fd, into, (size_t)size, offset);
    if (got < 0)
        return SQLITE_IOERR_READ;

    /* A smaller read is of the header, which is read again as a page. */
    if (!file->is_log && size >= LEAST_PAGE_BYTES && offset < afar->first.db.st_size) {
        note_page(afar, (size_t)(offset / size) + 1);
        afar->spoiled |= got < MIN(size, afar->first.db.st_size - offset);
    }
    memset((char *)into + got, 0, (size_t)(size - got));
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int file_size(sqlite3_file *base, sqlite3_int64 *size)
{
    const struct file *file = (struct file *)base;
    const struct look *first = &file->afar->first;
    *size = file->is_log ? first->log.st_size : first->db.st_size;
    return SQLITE_OK;
}

static int refuse_write(sqlite3_file *file, const void *from, int size, sqlite3_int64 offset)
{
    return SQLITE_READONLY;
}

static int refuse_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    return SQLITE_READONLY;
}

static int ignore_file(sqlite3_file *file)
{
    return SQLITE_OK;
}

static int ignore_request(sqlite3_file *file, int level)
{
    return SQLITE_OK;
}

static int deny_reservation(sqlite3_file *file, int *reserved)
{
    *reserved = false;
    return SQLITE_OK;
}

static int know_no_control(sqlite3_file *file, int operation, void *argument)
{
    return SQLITE_NOTFOUND;
}

static int vfs_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = ignore_file,
        .xRead = file_read,
        .xWrite = refuse_write,
        .xTruncate = refuse_truncate,
        .xSync = ignore_request,
        .xFileSize = file_size,
        .xLock = ignore_request,
        .xUnlock = ignore_request,
        .xCheckReservedLock = deny_reservation,
        .xFileControl = know_no_control,
        .xSectorSize = ignore_file,
        .xDeviceCharacteristics = ignore_file,
    };
    file->pMethods = NULL;
    if (!(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
        return SQLITE_CANTOPEN;
    *(struct file *)file = (struct file){{&methods}, (struct afar *)vfs, flags & SQLITE_OPEN_WAL};
    if (granted)
        *granted = SQLITE_OPEN_READONLY;
    return SQLITE_OK;
}

static int vfs_delete(sqlite3_vfs *vfs, const char *path, int sync)
{
    return SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *vfs, const char *path, int flags, int *exists)
{
    *exists = strcmp(path, ((struct afar *)vfs)->log_path) == 0;
    return SQLITE_OK;
}

static void read_frames(const struct afar *afar, struct look *look)
{
    struct frame_header frame;
    off_t stride = (off_t)sizeof frame + MAX(be32toh(look->header.page_bytes), LEAST_PAGE_BYTES);
    for (off_t offset = sizeof look->header;
         pread(look->log_fd, &frame, sizeof frame, offset) == sizeof frame &&
         memcmp(frame.salt, look->header.salt, sizeof frame.salt) == 0;
         offset += stride) {
        look->frames_digest = XXH3_64bits_withSeed(&frame, sizeof frame, look->frames_digest);
        look->has_read_page |= was_read(afar, be32toh(frame.page));
    }
}

static int open_file(const char *path, int *fd, struct stat *status)
{
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return *fd < 0 || fstat(*fd, status) < 0 ? -errno : 0;
}

static int look_at_log(const struct afar *afar, struct look *look)
{
    *look = (struct look){.db_fd = -1};
    int r = open_file(afar->log_path, &look->log_fd, &look->log);
    if (r < 0 ||
        pread(look->log_fd, &look->header, sizeof look->header, 0) != sizeof look->header) {
        look->header = (struct log_header){0};
        look->log.st_size = 0;
    }
    return r == -ENOENT ? 0 : r;
}

/* The log comes first: the database is then at least as new as the log's start. */
static int look_at_both(const struct afar *afar, struct look *look)
{
    int r = look_at_log(afar, look) ?: open_file(afar->db_path, &look->db_fd, &look->db);
    if (r == 0 && look->header.magic)
        read_frames(afar, look);
    return r;
}

static void look_away(struct look *look)
{
    close_at(&look->db_fd);
    close_at(&look->log_fd);
}

int afar_open(const char *path, struct afar **made, struct error *error)
{
    struct afar *afar = *made = calloc(1, sizeof *afar);
    const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
    if (!afar)
        return fail_memory(error);
    afar->first.db_fd = afar->first.log_fd = -1;
    afar->db_path = sqlite3_mprintf("%s", path);
    afar->log_path = sqlite3_mprintf("%s-wal", path);
    if (!usual || !afar->db_path || !afar->log_path)
        return fail_memory(error);
    int r = look_at_both(afar, &afar->first);
    if (r < 0)
        return fail(error, r, "cannot read the store %s: %s", path, strerror(-r));
    afar->read_pages_bytes = (size_t)afar->first.db.st_size / LEAST_PAGE_BYTES / 8 + 1;
    afar->read_pages = calloc(afar->read_pages_bytes, 1);
    if (!afar->read_pages)
        return fail_memory(error);

    snprintf(afar->name, sizeof afar->name, "afar-%p", (void *)afar);
    afar->vfs = *usual;
    afar->vfs.zName = afar->name;
    afar->vfs.szOsFile = sizeof(struct file);
    afar->vfs.xOpen = vfs_open;
    afar->vfs.xDelete = vfs_delete;
    afar->vfs.xAccess = vfs_access;
    return sqlite3_vfs_register(&afar->vfs, false) == SQLITE_OK ? 0 : fail_memory(error);
}

void afar_free(struct afar *afar)
{
    if (!afar)
        return;
    if (afar->vfs.zName)
        sqlite3_vfs_unregister(&afar->vfs);
    look_away(&afar->first);
    sqlite3_free(afar->db_path);
    sqlite3_free(afar->log_path);
    free(afar->read_pages);
    free(afar);
}

const char *afar_vfs(const struct afar *afar)
{
    return afar->name;
}

static bool has_same_header(const struct look *a, const struct look *b)
{
    return memcmp(&a->header, &b->header, sizeof a->header) == 0;
}

/* The log of a killed writer may end in frames that were never committed, and never will be. */
static bool is_untouched(const struct look *then, const struct look *now)
{
    return now->frames_digest == then->frames_digest && now->db.st_size == then->db.st_size &&
           memcmp(&now->db.st_mtim, &then->db.st_mtim, sizeof now->db.st_mtim) == 0;
}

bool afar_is_sound(struct afar *afar)
{
    const struct look *first = &afar->first;
    struct look now, after;
    bool sound = look_at_both(afar, &now) == 0 && now.db.st_ino == first->db.st_ino &&
                 has_same_header(first, &now);
    if (sound && !is_untouched(first, &now)) {
        /* A log that starts over while its frames are counted seems to end early. */
        sound = look_at_log(afar, &after) == 0 && has_same_header(first, &after) &&
                first->header.magic && !now.has_read_page;
        look_away(&after);
    }
    look_away(&now);
    memset(afar->read_pages, 0, afar->read_pages_bytes);
    afar->spoiled |= !sound;
    return !afar->spoiled;
}
