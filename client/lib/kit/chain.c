#include "client/lib/kit/chain.h"

#include <errno.h>
#include <stdatomic.h>

int chain_append(struct chain *head, struct chain *added, bool has_room, chain_check *check,
                 void *context)
{
    for (;;) {
        struct chain *earlier = head->next;
        if (!earlier && !has_room)
            return -ENOSPC;
        if (!earlier && atomic_compare_exchange_strong(&head->next, &earlier, added))
            return 0;
        int r = check(earlier, added, context);
        if (r != 0)
            return r;
        head = earlier;
    }
}
