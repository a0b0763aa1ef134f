#include "daemon/scheduler.h"

#include <sys/param.h>
#include <utlist.h>

void lane_add(struct lane *lane, struct share *share, struct task *task)
{
    if (task->share)
        return;
    if (!share->tasks) {
        /* Time that was not wanted is not saved up. */
        share->used_ns = MAX(share->used_ns, lane->level_ns);
        DL_APPEND(lane->shares, share);
    }
    task->share = share;
    DL_APPEND(share->tasks, task);
}

void lane_remove(struct lane *lane, struct task *task)
{
    struct share *share = task->share;
    if (!share)
        return;
    task->share = NULL;
    DL_DELETE(share->tasks, task);
    if (!share->tasks)
        DL_DELETE(lane->shares, share);
}

struct task *lane_next(struct lane *lane, struct share **share)
{
    struct share *least = lane->shares;
    if (!least)
        return NULL;
    for (struct share *each = least->next; each; each = each->next)
        if (each->used_ns < least->used_ns)
            least = each;

    lane->level_ns = least->used_ns;
    struct task *task = least->tasks;
    lane_remove(lane, task);
    *share = least;
    return task;
}
