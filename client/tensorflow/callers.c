#include "client/tensorflow/callers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN "unknown"
#define NO_MARK SIZE_MAX

enum {
    CALLS_MAX = 1024,
};

struct call {
    int ticket;
    size_t mark;
    char *annotation; /* NULL if memory was short */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct call calls[CALLS_MAX];
static size_t n_calls;
static bool overflowed; /* a call went unlisted, so the list proves nothing from then on */

/* The threads that were calling do not exist in the child. */
static void forget_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    n_calls = 0;
    overflowed = false;
}

void callers_init(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}

static void add(int ticket, size_t mark, const char *annotation)
{
    struct call call = {ticket, mark, strdup(annotation)};
    pthread_mutex_lock(&lock);
    bool fits = n_calls < CALLS_MAX;
    if (fits)
        calls[n_calls++] = call;
    else
        overflowed = true;
    pthread_mutex_unlock(&lock);
    if (!fits) {
        free(call.annotation);
        xlact_annotation_pop(mark);
    }
}

void xlact_tensorflow_call_begin(int ticket, const char *scopes)
{
    size_t mark = xlact_annotation_push(scopes);
    add(ticket, mark, xlact_annotation_get());
}

void xlact_tensorflow_call_assume(int ticket)
{
    add(ticket, NO_MARK, "");
}

void xlact_tensorflow_call_end(int ticket)
{
    struct call ended = {.mark = NO_MARK};
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < n_calls; i++)
        if (calls[i].ticket == ticket) {
            ended = calls[i];
            calls[i] = calls[--n_calls];
            break;
        }
    pthread_mutex_unlock(&lock);
    free(ended.annotation);
    xlact_annotation_pop(ended.mark);
}

static const char *shared_annotation(void)
{
    if (overflowed)
        return UNKNOWN;
    for (size_t i = 0; i < n_calls; i++)
        if (!calls[i].annotation || strcmp(calls[i].annotation, calls[0].annotation) != 0)
            return UNKNOWN;
    return n_calls ? calls[0].annotation : "";
}

size_t callers_adopt(void)
{
    pthread_mutex_lock(&lock);
    size_t mark = xlact_annotation_adopt(shared_annotation());
    pthread_mutex_unlock(&lock);
    return mark;
}
