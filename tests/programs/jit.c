/*
 * A compiler that specializes on everything. Each line of input is a call, which compiles unless
 * the same line came before: `attend x:f32:17,8 rate=0.5`. `attend@2` is another object of that
 * function. A compilation is said to take 10 ms.
 */
#include <search.h>
#include <string.h>

#include "check.h"

enum {
    ARGUMENTS_MAX = 256,
    RANK_MAX = 8,
};

static struct xlact_argument read_argument(char *word, int64_t *shape)
{
    bool is_static = strchr(word, '=');
    struct xlact_argument argument = {strsep(&word, is_static ? "=" : ":"), .shape = shape};
    if (is_static) {
        argument.value = word;
        return argument;
    }
    argument.dtype = strsep(&word, ":");
    while (word && argument.rank < RANK_MAX)
        shape[argument.rank++] = strtoll(strsep(&word, ","), NULL, 10);
    return argument;
}

static void compile(char *call)
{
    static int64_t shapes[ARGUMENTS_MAX][RANK_MAX];
    struct xlact_argument arguments[ARGUMENTS_MAX];
    struct xlact_signature signature = {"model.c:7", .arguments = arguments};
    char *object = strsep(&call, " ");
    const char *name = strsep(&object, "@");
    signature.object = object ? strtoull(object, NULL, 10) : 0;
    for (size_t i = 0; call && i < ARGUMENTS_MAX; signature.arguments_length = ++i)
        arguments[i] = read_argument(strsep(&call, " "), shapes[i]);

    CHECK(xlact_broadcast_compilation_start(&(struct xlact_compilation_start){name, "main.c:41"}) ==
          0);
    CHECK(xlact_broadcast_compilation(&(struct xlact_compilation){
              name, .compile_time_us = 10000, .site = "main.c:41", .signature = &signature}) == 0);
}

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

int main(void)
{
    void *compiled = NULL;
    static char call[1 << 16];
    for (int step = 0; fgets(call, sizeof call, stdin); step++) {
        XLACT_SCOPED_ANNOTATIONF("train::step %d", step);
        call[strcspn(call, "\n")] = '\0';
        if (tfind(call, &compiled, compare))
            continue;
        CHECK(tsearch(strdup(call), &compiled, compare));
        compile(call);
    }
    tdestroy(compiled, free);
    return 0;
}
