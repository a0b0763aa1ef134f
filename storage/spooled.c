#include "storage/spooled.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "proto/endpoint.h"
#include "storage/writer.h"

enum {
    FILE_MAX_BYTES = 64 << 20, /* far more than a job's buffer holds */
};

struct loader {
    struct writer writer;
    struct store *kept;
    struct host_tag host;
    struct arena arena;
    struct error *error;
};

/* What the host's store says of a process. */
struct earlier {
    int64_t next_seq, evicted, dropped;
};

static struct earlier find_earlier(struct store *kept, const Wire__Producer *hello)
{
    sqlite3_stmt *row =
        kept ? db_select(&kept->db,
                         "SELECT next_seq, evicted, (SELECT total(dropped) FROM part WHERE process"
                         " = id) FROM process WHERE uid = ? AND producer = ?",
                         geteuid(), (int64_t)hello->id)
             : NULL;
    return row && db_next(&kept->db, row)
               ? (struct earlier){db_number(row, 0), db_number(row, 1), db_number(row, 2)}
               : (struct earlier){0};
}

/* Returns the state in which they leave the process, or -errno. */
static int take_frames(struct loader *loader, struct source *source, struct bytes rest)
{
    struct writer *writer = &loader->writer;
    struct decoder decoder = {0};
    int r = 0, decoded = DECODED_NOTHING;
    for (size_t size; r == 0 && (size = frame_whole(rest)); rest.data += size, rest.size -= size) {
        struct event_view event;
        decoded = decoder_read(&decoder, &loader->arena, (struct bytes){rest.data, size}, &event,
                               loader->error);
        if (decoded < 0)
            break;
        r = writer_take(writer, source, decoded, &decoder, &event) < 0 ? fail_memory(loader->error)
            : writer_is_full(writer) ? writer_commit(writer, loader->error)
                                     : 0;
    }
    decoder_deinit(&decoder);
    return r ?: decoded == DECODED_GOODBYE ? PROCESS_COMPLETE : PROCESS_INCOMPLETE;
}

static int take_connection(struct loader *loader, struct bytes bytes)
{
    struct bytes first = {bytes.data, frame_whole(bytes)};
    const Wire__Hello *hello =
        first.size ? decode_hello(&loader->arena, first, loader->error) : NULL;
    if (!hello || hello->role_case != WIRE__HELLO__ROLE_PRODUCER ||
        hello->producer->acked_seq > SEQ_MAX)
        return 0;

    const Wire__Producer *producer = hello->producer;
    struct event_view description = {0};
    decode_process(producer->process, &loader->arena, &description);
    event_set_number(&description, FIELD_PRODUCER, (int64_t)producer->id);
    event_set_number(&description, FIELD_UID, geteuid());
    event_set_number(&description, FIELD_PID, producer->spooled_pid);
    event_set_text(&description, FIELD_HOST, loader->host.text, strlen(loader->host.text));

    struct writer *writer = &loader->writer;
    struct earlier earlier = find_earlier(loader->kept, producer);
    struct source *source;
    int r =
        writer_hold(writer, &description, (int64_t)(producer->started_ns / NS_PER_US),
                    MAX(producer->acked_seq, (uint64_t)earlier.next_seq), &source, loader->error);
    if (r != 0)
        return r;
    int64_t id = source->id;
    r = take_frames(loader, source,
                    (struct bytes){bytes.data + first.size, bytes.size - first.size});
    if (r < 0)
        return r;
    writer_release(writer, source, (enum process_state)r);
    r = writer_commit(writer, loader->error);
    db_run(&writer->store->db,
           "UPDATE process SET evicted = ?2, dropped_min = ?3 + (SELECT total(dropped) FROM part"
           " WHERE process = ?1) WHERE id = ?1",
           id, earlier.evicted, earlier.dropped);
    return r ?: store_end(writer->store, "write to", loader->error);
}

static int take_file(void *context, const char *path)
{
    struct loader *loader = context;
    if (!endpoint_is_spool_file(path))
        return 0;
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (fd < 0 && errno == ENOENT)
        return 0;
    size_t size =
        fd >= 0 && fstat(fd, &status) == 0 ? (size_t)MIN(status.st_size, FILE_MAX_BYTES) : 0;
    AUTO(free) uint8_t *bytes = malloc(size + 1);
    ssize_t got = fd >= 0 && bytes ? read(fd, bytes, size) : -1;
    if (got < 0)
        return fail(loader->error, -errno, "cannot read %s: %s", path, strerror(errno));
    return take_connection(loader, (struct bytes){bytes, (size_t)got});
}

int spooled_open(struct store *store, const struct neighbours *neighbours,
                 const struct host_tag *tag, struct store *kept, struct error *error)
{
    struct loader loader = {.kept = kept, .host = dirs_host_name(*tag), .error = error};
    int r = store_open_scratch(store, error) ?: writer_init(&loader.writer, store, error);
    if (r == 0 && arena_init(&loader.arena, ARENA_FRAME_BYTES) < 0)
        r = fail_memory(error);
    r = r ?: neighbours_walk_spool(neighbours, tag, take_file, &loader);
    writer_deinit(&loader.writer);
    arena_deinit(&loader.arena);
    return r ?: kept ? store_end(kept, "read", error) : 0;
}

bool spooled_has(struct store *store, const struct event_view *process)
{
    return db_value(&store->db, "SELECT id FROM process WHERE uid = ? AND producer = ?",
                    event_number(process, FIELD_UID), event_number(process, FIELD_PRODUCER));
}

bool spooled_has_event(struct store *store, const struct event_view *event)
{
    return db_value(&store->db,
                    "SELECT id FROM process p WHERE uid = ?1 AND producer = ?2 AND next_seq > ?3"
                    " AND EXISTS (SELECT 1 FROM subject WHERE process = p.id AND first_seq <= ?3)",
                    event_number(event, FIELD_UID), event_number(event, FIELD_PRODUCER),
                    event_number(event, FIELD_SEQ));
}
