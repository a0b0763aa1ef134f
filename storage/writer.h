/*
 * Takes events for the store, each once. It keeps a mark for every process, below which an event is
 * a repeat, and commits the mark with the events. What it is given waits in memory until
 * writer_commit() succeeds, so the caller stops giving while the writer is full or failing.
 */
#pragma once

#include "proto/decode.h"
#include "storage/batch.h"

struct writer {
    struct store *store;
    struct batch batch;
    struct source *sources;
    int64_t last_source_id;

    /* The open block. */
    struct interned *interned[HOME_EVENT];
    int64_t block_bytes, block_opened_ns;

    uint8_t *scratch;
    size_t scratch_capacity;
};

int writer_init(struct writer *writer, struct store *store, struct error *error);
void writer_deinit(struct writer *writer);

/*
 * Finds or adds the process that `description` names by its uid and producer. An earlier daemon
 * has acknowledged what comes before `acked_seq`. Hold it until writer_release().
 */
int writer_hold(struct writer *writer, const struct event_view *description, int64_t started_us,
                uint64_t acked_seq, struct source **held, struct error *error);

/* About what a process takes on disk, where indexes repeat some of its text. */
size_t writer_description_bytes(const struct event_view *description);

/* `state` counts only if no other connection holds it. */
void writer_release(struct writer *writer, struct source *source, enum process_state state);

/*
 * Takes what `decoder` made of a frame. A description's pid, uid, host and producer are ignored,
 * and a goodbye is stored when the process is released. This and the next return 0 or -ENOMEM.
 */
int writer_take(struct writer *writer, struct source *source, enum decoded decoded,
                const struct decoder *decoder, struct event_view *event);

/* Stores a loss for the events before `seq` that have not come. */
int writer_skip_to(struct writer *writer, struct source *source, uint64_t seq);

/* For a caller that keeps its own sources, each with a holder, and knows repeats by itself. */
void writer_set_state(struct writer *writer, struct source *source, enum process_state state);
int writer_set_description(struct writer *writer, struct source *source,
                           const struct event_view *description);
int writer_append(struct writer *writer, struct source *source, const struct event_view *event);

static inline bool writer_has_batch(const struct writer *writer)
{
    return writer->batch.sources || writer->batch.after_restart;
}

bool writer_is_full(const struct writer *writer);

int writer_commit(struct writer *writer, struct error *error);

/* Later events share nothing with the open block, so it may be evicted. Only with no batch. */
void writer_close_block(struct writer *writer);

/* After store_replace(): the next commit writes all that its batch refers to. */
void writer_start_over(struct writer *writer);
