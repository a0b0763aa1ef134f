#include "daemon/personal.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "daemon/log.h"
#include "proto/identity.h"

static int make_private(int found, const struct path *directory, struct error *error)
{
    int r = found ?: dirs_make_private(directory->text);
    if (r == -EPERM)
        return fail(error, r,
                    "%s is not a directory of this user's alone; remove it, or set "
                    "XDG_RUNTIME_DIR and XDG_STATE_HOME",
                    directory->text);
    return r < 0 ? fail(error, r, "cannot create %s: %s", directory->text, strerror(-r)) : 0;
}

/* A scheduler may give each job a /tmp of its own, but all see the home. */
static int listen_in_home(struct listening *listening, struct error *error)
{
    struct path path;
    int r = dirs_host_file(&path, "") ?: dirs_make_private(path.text)
                ?: path_format(&path, "%s/" ENDPOINT_NAME, path.text)
                ?: listening_open(listening, path.text, true, error);
    if (r < 0)
        listening_close(listening);
    return r;
}

int personal_listen(struct listening *listening, struct error *error)
{
    /* Not every home can hold a socket, or has a path that is short enough for one. */
    if (is_in_batch_job() && listen_in_home(listening, error) == 0)
        return 0;
    struct path directory;
    struct endpoint endpoint;
    return make_private(dirs_runtime(&directory) ?: endpoint_personal(&endpoint), &directory, error)
               ?: listening_open(listening, endpoint.address.sun_path, true, error);
}

int personal_store(struct path *path, struct error *error)
{
    struct path directory;
    return make_private(dirs_state(&directory) ?: dirs_host_file(path, ".db"), &directory, error);
}

void personal_put_up_signpost(const char *socket_path)
{
    struct path signpost;
    if (dirs_state(&signpost) < 0 || dirs_make_private(signpost.text) < 0 ||
        endpoint_signpost(&signpost) < 0)
        return;
    unlink(signpost.text);
    if (symlink(socket_path, signpost.text) < 0)
        journal_say(LOG_WARNING, "cannot create %s: %s", signpost.text, strerror(errno));
}

void personal_shed_inheritance(void)
{
    static const int resources[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE};
    for (size_t i = 0; i < ARRAY_LENGTH(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    cpu_set_t all;
    sched_setaffinity(0, sizeof all, memset(&all, 0xff, sizeof all));
}
