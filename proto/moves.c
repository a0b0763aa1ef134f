#include "proto/moves.h"

#include <endian.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/identifier.h"

#define KEY_VARIABLE "XLACT_MADE_UP_KEY"

struct move {
    uint64_t key; /* big-endian */
    char id[NAME_MAX_BYTES];
};

static socklen_t address_of(const char *made_up, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "xlact-run-%.64s", made_up);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

void moves_tell(const char *made_up, const struct run_id *id)
{
    struct move move = {htobe64(strtoull(secure_getenv(KEY_VARIABLE) ?: "", NULL, 16))};
    size_t length = strnlen(id->text, sizeof move.id);
    memcpy(move.id, id->text, length);
    struct sockaddr_un address;
    socklen_t size = address_of(made_up, &address);
    AUTO(close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        sendto(fd, &move, offsetof(struct move, id) + length, MSG_NOSIGNAL,
               (struct sockaddr *)&address, size);
}

/* Anyone can write to an abstract socket, and could otherwise keep its queue full. */
static void drop_strangers(int fd, uint64_t key)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(key >> 32), 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, sizeof(uint32_t)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)key, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, sizeof(struct move)),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {ARRAY_LENGTH(steps), steps};
    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

void moves_listen(struct moves *moves, const char *made_up)
{
    struct sockaddr_un address;
    socklen_t size = address_of(made_up, &address);
    moves->key = identifier_new();
    moves->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    drop_strangers(moves->fd, moves->key);
    if (bind(moves->fd, (struct sockaddr *)&address, size) < 0)
        close_at(&moves->fd);
}

void moves_invite(const struct moves *moves, const char *made_up)
{
    char key[17];
    snprintf(key, sizeof key, "%016" PRIx64, moves->key);
    setenv(MADE_UP_RUN_VARIABLE, made_up, true);
    setenv(KEY_VARIABLE, key, true);
}

bool moves_receive(const struct moves *moves, struct run_id *id)
{
    struct move move = {0};
    *id = (struct run_id){0};
    if (recv(moves->fd, &move, sizeof move, 0) <= 0 || be64toh(move.key) != moves->key)
        return false;
    memcpy(id->text, move.id, sizeof move.id);
    return *id->text;
}
