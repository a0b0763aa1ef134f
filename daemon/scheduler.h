/*
 * Shares the daemon's one thread fairly. Work comes in short turns. The next turn goes to the user
 * who has had least time, and among that user's tasks to the one that has waited longest. So a
 * thousand connections, or one slow query, earn a user no more than another gets.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Storing has a lane of its own, because it stops while the store cannot be written. */
enum lane_id {
    LANE_STORE,
    LANE_SERVE,
    LANE_COUNT
};

/* Each of these three starts zeroed. */
struct task {
    struct task *prev, *next;
    struct share *share; /* while it is queued */
};

/* One user's place in one lane. */
struct share {
    struct share *prev, *next;
    struct task *tasks;
    int64_t used_ns;
};

struct lane {
    struct share *shares; /* those that have tasks */
    int64_t level_ns;     /* what the last one served had used */
};

/* Does nothing to a task that is queued. */
void lane_add(struct lane *lane, struct share *share, struct task *task);
void lane_remove(struct lane *lane, struct task *task);

/* Takes the next task off the lane, or returns NULL. Add its turn's time to `share->used_ns`. */
struct task *lane_next(struct lane *lane, struct share **share);
