/*
 * Broadcasts with its memory used up, then with it back. The argument is how many KiB stay free,
 * so that a range of runs fails each of the library's allocations in turn; "warm" has it broadcast
 * once beforehand. Prints how many it sent.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "check.h"

static int sent;

static void broadcast_some(void)
{
    for (int i = 0; i < 100; i++) {
        XLACT_SCOPED_ANNOTATIONF("step %d", i);
        const int64_t size = i;
        const struct xlact_signature signature = {
            .arguments = &(struct xlact_argument){"x", "f32", &size, 1}, .arguments_length = 1};
        char name[16];
        snprintf(name, sizeof name, "f%d", sent / 5);
        CHECK(xlact_broadcast_compilation(&(struct xlact_compilation){
                  name, ++sent, .signature = i % 2 ? &signature : NULL}) == 0);
    }
}

/* The stack counts as memory too, and a host that cannot grow it dies with or without xlact. */
__attribute__((noinline)) static void grow_stack(void)
{
    char room[256 << 10];
    explicit_bzero(room, sizeof room);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "warm") == 0)
        broadcast_some();
    grow_stack();

    size_t spare_bytes = (size_t)strtol(argv[1], NULL, 10) * 1024 + 1;
    void *spare = mmap(NULL, spare_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, RLIM_INFINITY}) == 0);
    static void *volatile hoard;
    for (size_t size = 1 << 20; size > 0; size /= 2)
        while ((hoard = malloc(size)))
            continue;
    munmap(spare, spare_bytes);

    broadcast_some();
    xlact_flush(50);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0);
    broadcast_some();
    printf("%d\n", sent);
    return xlact_flush(30000) != 0;
}
