#include "client/cli/onlooker.h"

#include <string.h>

#include "base/cleanup.h"

int onlooker_connect(struct remote *remote, struct error *error)
{
    close_at(&remote->fd);
    remote->start = remote->end = 0;
    remote->unused = false;

    struct endpoint candidates[ENDPOINT_CANDIDATES_MAX];
    int count = endpoint_candidates(remote->socket_path, candidates), r = count;
    if (count < 0)
        return fail(error, r, "cannot use the daemon's socket: %s", strerror(-r));
    for (int i = 0; i < count; i++) {
        remote->endpoint = candidates[i];
        r = endpoint_connect(&remote->endpoint, remote->patience_ms, STDERR_FILENO + 1);
        if (r >= 0 || r == -EAGAIN)
            break;
    }
    if (r < 0)
        return fail(error, r, "no daemon answers at %s: %s", remote->endpoint.address.sun_path,
                    strerror(-r));
    remote->fd = r;
    remote->unused = remote->found = true;
    return 0;
}
