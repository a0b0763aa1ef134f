/* A fleet's ClickHouse, as a destination. */
#include "client/cli/fleet/upload.h"
#include "client/cli/forward/destination.h"

struct to_clickhouse {
    struct destination destination;
    struct upload *upload;
};

static struct upload *upload_of(const struct destination *destination)
{
    return ((const struct to_clickhouse *)destination)->upload;
}

static void add_event(struct destination *destination, const struct event_view *event,
                      int64_t start_seq)
{
    upload_add_event(upload_of(destination), event);
}

static void add_process(struct destination *destination, const struct event_view *process)
{
    upload_add_process(upload_of(destination), process);
}

static bool is_full(const struct destination *destination)
{
    return upload_is_full(upload_of(destination));
}

static int send_batch(struct destination *destination, struct error *error)
{
    return upload_send(upload_of(destination), error);
}

static void destroy(struct destination *destination)
{
    upload_free(upload_of(destination));
    free(destination);
}

int destination_new_clickhouse(const char *url, const char *cluster, struct destination **made,
                               struct error *error)
{
    AUTO(free) struct to_clickhouse *to = calloc(1, sizeof *to);
    int r = to ? upload_new(url, cluster, &to->upload, error) : fail_memory(error);
    if (r < 0)
        return r;
    to->destination = (struct destination){
        upload_name(to->upload), add_event, add_process, is_full, send_batch, destroy};
    *made = &TAKE(to)->destination;
    return 0;
}
