/*
 * Forks in the middle of broadcasts: first beside threads that are making them, then from a signal
 * handler that interrupts one. Prints how many events the parent sent under each name.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "check.h"

static atomic_bool enough;
static volatile sig_atomic_t forks_left, is_child;

static void *broadcast_for_ever(void *count)
{
    for (int *sent = count; !enough && *sent < 500000;)
        CHECK(broadcast_numbered("thread", ++*sent) == 0);
    return NULL;
}

static void fork_here(int signal)
{
    if (forks_left == 0 || is_child)
        return;
    forks_left--;
    pid_t child = fork();
    is_child = child == 0;
    if (!is_child)
        check_child(child);
}

static int fork_beside_threads(int forks)
{
    pthread_t threads[2];
    int counts[2] = {0};
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, broadcast_for_ever, &counts[i]) == 0);
    for (int i = 1; i <= forks; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(broadcast_numbered("child", i) != 0);
        check_child(child);
    }
    enough = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return counts[0] + counts[1];
}

static int fork_inside_broadcasts(int forks)
{
    CHECK(broadcast_numbered("interrupted", 1) == 0);
    forks_left = forks;
    signal(SIGALRM, fork_here);
    int sent = 1;
    while (forks_left > 0) {
        int before = forks_left;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        while (forks_left == before) {
            CHECK(broadcast_numbered("interrupted", ++sent) == 0);
            if (is_child)
                _exit(broadcast_numbered("child", forks - forks_left) != 0);
        }
        if (is_child)
            _exit(broadcast_numbered("child", forks - forks_left) != 0);
    }
    return sent;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    int forks = (int)strtol(argv[2], NULL, 10);
    printf("%d\n", *argv[1] == 't' ? fork_beside_threads(forks) : fork_inside_broadcasts(forks));
    return xlact_flush(30000) != 0;
}
