/* Where a forwarder's batches go. One batch is gathered, and then sent until it has all arrived. */
#pragma once

#include "base/cleanup.h"
#include "proto/event.h"

struct destination {
    const char *name; /* it has no secret */

    /* `start_seq` is what lineage_follow() gives. */
    void (*add_event)(struct destination *destination, const struct event_view *event,
                      int64_t start_seq);

    /* As storage/roster.h gives it, but its `evicted` is what is missing at the far end. */
    void (*add_process)(struct destination *destination, const struct event_view *process);

    bool (*is_full)(const struct destination *destination);

    /*
     * After a failure it holds what is still to be sent. -EACCES, -ENXIO and -EKEYREJECTED say that
     * the credentials, the address or TLS are set up wrongly, and the first two end the forwarder.
     * -EMSGSIZE says that the batch is too large for the far end, and that it has been forgotten.
     */
    int (*send)(struct destination *destination, struct error *error);

    void (*free)(struct destination *destination);

    /* Set by send(). */
    int64_t retry_after_s; /* the least wait that the far end has asked for */
    int64_t rejected;      /* events that it has refused for good, until the caller takes them */
};

/* Neither asks anything of the far end. Bad usage gives -EINVAL. */
int destination_new_clickhouse(const char *url, const char *cluster, struct destination **made,
                               struct error *error);

/* `url` may be NULL, and then the environment gives it. */
int destination_new_otlp(const char *url, struct destination **made, struct error *error);

static inline void destination_free(struct destination *destination)
{
    destination->free(destination);
}

DEFINE_AUTO(struct destination *, destination_free)
