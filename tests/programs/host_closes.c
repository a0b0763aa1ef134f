/*
 * Closes every descriptor between broadcasts, as a daemonizing host does, and puts a socket of its
 * own on every number. Nothing may be sent to it, taken from it, or closed.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "check.h"

enum {
    FIRST_FD = 3,
    LAST_FD = 1000,
    ROUNDS = 5,
    EVENTS_PER_ROUND = 1000,
};

static int sent;

static void broadcast_round(void)
{
    for (int i = 0; i < EVENTS_PER_ROUND; i++)
        CHECK(broadcast_numbered("step", ++sent) == 0);
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        broadcast_round();
        CHECK(xlact_flush(30000) == 0);
        closefrom(FIRST_FD);

        int pair[2];
        CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
        CHECK(pair[0] == FIRST_FD && send(pair[0], "!", 1, 0) == 1);
        for (int fd = pair[1] + 1; fd <= LAST_FD; fd++)
            CHECK(dup2(pair[1], fd) == fd);

        broadcast_round();
        CHECK(xlact_flush(30000) == 0);
        char byte;
        CHECK(recv(pair[0], &byte, 1, 0) < 0 && errno == EAGAIN);
        CHECK(recv(pair[1], &byte, 1, 0) == 1 && byte == '!');
        for (int fd = FIRST_FD; fd <= LAST_FD; fd++)
            CHECK(close(fd) == 0);
    }

    /* And once with events still on their way. */
    broadcast_round();
    closefrom(FIRST_FD);
    broadcast_round();
    printf("%d\n", sent);
    return xlact_flush(30000) != 0;
}
