#include "client/cli/source/remote.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "client/cli/source/personal.h"

enum {
    BUFFER_BYTES = 256 << 10,
    LOWEST_FD = 3, /* never one of a job's standard streams, if those are closed */
};

void remote_deinit(struct remote *remote)
{
    close_at(&remote->fd);
    free(TAKE(remote->buffer));
    arena_deinit(&remote->arena);
}

static const char *path_of(const struct remote *remote)
{
    return remote->endpoint.address.sun_path;
}

static int fail_silent(const struct remote *remote, struct error *error)
{
    return fail(error, -ETIMEDOUT, "the daemon at %s has not answered for %s; is it stopped?",
                path_of(remote), say_duration(remote->patience_ms * INT64_C(1000)).text);
}

static bool is_absent(int r)
{
    return r == -ENOENT || r == -ECONNREFUSED;
}

static int try_endpoint(const struct remote *remote)
{
    int patience_ms = remote->patience_ms < 0 ? REMOTE_PATIENCE_MS : remote->patience_ms;
    return endpoint_connect(&remote->endpoint, patience_ms, LOWEST_FD);
}

/* Leaves in `endpoint` the first that answers, or else the last. */
static int find(struct remote *remote)
{
    struct endpoint candidates[ENDPOINT_CANDIDATES_MAX];
    int count = endpoint_candidates(remote->socket_path, candidates), r = count;
    for (int i = 0; i < count; i++) {
        remote->endpoint = candidates[i];
        remote->found = true;
        r = try_endpoint(remote);
        if (r >= 0 || r == -EAGAIN)
            break;
    }
    return r;
}

int remote_connect(struct remote *remote, struct error *error)
{
    if (remote->unused)
        return 0;
    close_at(&remote->fd);
    remote->start = remote->end = 0;
    int r = remote->found ? try_endpoint(remote) : find(remote);
    if (is_absent(r) && remote->endpoint.personal) {
        if (remote->starts_none)
            return fail(error, r, "no daemon answers at %s: %s", path_of(remote), strerror(-r));
        r = personal_start(&remote->endpoint, remote->start_ms, error);
        if (r < 0)
            return r;
        r = try_endpoint(remote);
    }
    if (r >= 0) {
        remote->fd = r;
        remote->unused = true;
        return 0;
    }

    if (r == -EAGAIN)
        return fail_silent(remote, error);
    if (r == -ENAMETOOLONG)
        return fail(error, r, "the socket's path is longer than %zu bytes",
                    sizeof remote->endpoint.address.sun_path - 1);
    if (r == -EPERM)
        return fail(error, r,
                    "another user answers at %s; set XDG_RUNTIME_DIR to a directory of yours",
                    path_of(remote));
    return fail(error, r,
                "no daemon at %s: %s; start xlactd there, or name no socket to get a "
                "personal one",
                path_of(remote), strerror(-r));
}

/* Signals that the caller has blocked, to take them at a moment of its choice, come in here. */
static int await(const struct remote *remote, short events, struct error *error)
{
    sigset_t none;
    sigemptyset(&none);
    struct timespec timeout = timespec_of(remote->patience_ms * NS_PER_MS);
    bool for_ever = remote->patience_ms < 0;
    int r = ppoll(&(struct pollfd){remote->fd, events}, 1, for_ever ? NULL : &timeout,
                  for_ever ? &none : NULL);
    if (r == 0)
        return fail_silent(remote, error);
    return r < 0 ? fail(error, -errno, "stopped waiting: %s", strerror(errno)) : 0;
}

int remote_send(struct remote *remote, struct bytes bytes, struct error *error)
{
    remote->unused = false;
    while (bytes.size > 0) {
        ssize_t sent = send(remote->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
        if (sent >= 0) {
            bytes = (struct bytes){bytes.data + sent, bytes.size - (size_t)sent};
            continue;
        }
        /* A daemon that has hung up may have said why. */
        int r = errno == EAGAIN ? await(remote, POLLOUT, error)
                                : remote_finish(remote, error)
                                      ?: fail(error, -ECONNRESET, "the daemon is stopping");
        if (r < 0)
            return r;
    }
    return 0;
}

int remote_ask(struct remote *remote, Wire__Hello *hello, struct error *error)
{
    hello->version = hello->oldest_version = PROTOCOL_VERSION;
    uint8_t frame[HELLO_MAX_BYTES];
    if (frame_bound(&hello->base) > sizeof frame)
        return fail(error, -E2BIG, "the request is over the limit of %zu bytes", sizeof frame);
    const uint8_t *end = frame_put(frame, WIRE__FRAME__BODY_HELLO, &hello->base);
    return remote_connect(remote, error)
               ?: remote_send(remote, (struct bytes){frame, (size_t)(end - frame)}, error);
}

static struct bytes unread(const struct remote *remote)
{
    return (struct bytes){remote->buffer + remote->start, remote->end - remote->start};
}

bool remote_has_reply(const struct remote *remote)
{
    return remote->buffer && frame_whole(unread(remote));
}

static int make_room(struct remote *remote, struct error *error)
{
    size_t kept = remote->end - remote->start, wanted = BUFFER_BYTES;
    if (kept >= FRAME_HEADER_BYTES)
        wanted = MAX(wanted, frame_size(unread(remote).data));
    if (wanted > REPLY_MAX_BYTES)
        return fail(error, -EPROTO, "what answers at %s is not an xlact daemon", path_of(remote));
    if (remote->start > 0)
        memmove(remote->buffer, unread(remote).data, kept);
    remote->start = 0;
    remote->end = kept;
    if (wanted <= remote->capacity)
        return 0;

    uint8_t *buffer = realloc(remote->buffer, wanted);
    if (!buffer)
        return fail_memory(error);
    remote->buffer = buffer;
    remote->capacity = wanted;
    if (!remote->arena.memory && arena_init(&remote->arena, ARENA_FRAME_BYTES) < 0)
        return fail_memory(error);
    return 0;
}

static int receive(struct remote *remote, struct error *error)
{
    int r = make_room(remote, error) ?: await(remote, POLLIN, error);
    if (r < 0)
        return r;
    ssize_t size =
        recv(remote->fd, remote->buffer + remote->end, remote->capacity - remote->end, 0);
    if (size <= 0)
        return fail(error, -ECONNRESET, "lost the connection to the daemon at %s", path_of(remote));
    remote->end += (size_t)size;
    return 0;
}

int remote_read(struct remote *remote, const Wire__Reply **reply, struct error *error)
{
    while (!remote_has_reply(remote)) {
        int r = receive(remote, error);
        if (r < 0)
            return r;
    }
    struct bytes frame = {unread(remote).data, frame_whole(unread(remote))};
    remote->start += frame.size;
    *reply = arena_unpack(&remote->arena, &wire__reply__descriptor, frame);
    if (!*reply)
        return fail(error, -EPROTO, "the daemon at %s sent a garbled reply", path_of(remote));
    if ((*reply)->body_case != WIRE__REPLY__BODY_REFUSAL)
        return (*reply)->body_case != WIRE__REPLY__BODY_DONE;

    const Wire__Refusal *refusal = (*reply)->refusal;
    remote->refusal = refusal->reason;
    remote->records_only |= refusal->reason == WIRE__REFUSAL__REASON__RECORD_ONLY;
    return fail(error,
                refusal->reason == WIRE__REFUSAL__REASON__MALFORMED     ? -EBADMSG
                : refusal->reason == WIRE__REFUSAL__REASON__OTHER_STORE ? -ESTALE
                                                                        : -EREMOTEIO,
                "%s", refusal->message);
}

int remote_finish(struct remote *remote, struct error *error)
{
    const Wire__Reply *reply;
    int r;
    do
        r = remote_read(remote, &reply, error);
    while (r > 0);
    return r;
}

int remote_sync(struct remote *remote, struct error *error)
{
    Wire__Empty empty = WIRE__EMPTY__INIT;
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.role_case = WIRE__HELLO__ROLE_SYNC;
    hello.sync = &empty;
    return remote_ask(remote, &hello, error) ?: remote_finish(remote, error);
}

int remote_status(struct remote *remote, const Wire__Status **status, struct error *error)
{
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.role_case = WIRE__HELLO__ROLE_STATUS;
    hello.status = (Wire__Empty *)&frame_empty;

    int r = remote_ask(remote, &hello, error);
    if (r < 0)
        return r;
    for (const Wire__Reply *reply; (r = remote_read(remote, &reply, error)) > 0;) {
        if (reply->body_case == WIRE__REPLY__BODY_STATUS) {
            *status = reply->status;
            return 0;
        }
    }
    return r ?: fail(error, -EPROTO, "the daemon at %s gave no status", path_of(remote));
}
