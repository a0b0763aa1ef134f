/* <xlact/jit_level.h> */
#include <xlact/jit_level.h>

#include <pthread.h>
#include <stdatomic.h>

#include <xlact/compiler.h>

#include "client/lib/kit/calls.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/pin.h"

static xlact_jit_level_getter *_Atomic registered;

/* Three levels of four values each: a bit for every possible answer. */
static _Atomic uint64_t recorded_answers;

static bool is_level(int level)
{
    return level >= XLACT_JIT_OFF && level <= XLACT_JIT_ON_2;
}

/* The child of a fork is a process of its own to the daemon. */
static void forget_answers(void)
{
    recorded_answers = 0;
}

static void follow_forks(void)
{
    pthread_atfork(NULL, NULL, forget_answers);
}

static void record_once(enum xlact_jit_level configured, struct xlact_jit_levels levels)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t answer =
        UINT64_C(1) << (16 * (configured - XLACT_JIT_OFF) +
                        4 * (levels.single_gpu - XLACT_JIT_OFF) + (levels.general - XLACT_JIT_OFF));
    if (recorded_answers & answer)
        return;
    pthread_once(&once, follow_forks);
    if (!(atomic_fetch_or(&recorded_answers, answer) & answer))
        xlact_broadcast_jit_level(&(struct xlact_jit_level_event){
            .configured = configured, .single_gpu = levels.single_gpu, .general = levels.general});
}

int xlact_register_jit_level_getter(xlact_jit_level_getter *getter, struct xlact_error *error)
{
    if (!getter)
        return refuse_null(error, "the JIT level getter");
    xlact_jit_level_getter *none = NULL;
    if (!atomic_compare_exchange_strong(&registered, &none, getter))
        return refuse(error, -EEXIST, "a JIT level getter is registered already");
    pin_code(getter);
    return 0;
}

static int ask(xlact_jit_level_getter *getter, enum xlact_jit_level configured,
               struct xlact_jit_levels *levels, struct xlact_error *error)
{
    struct call call = {.kind = CALL_GETTER};
    int r = call_enter(&call, "the JIT level getter", error);
    if (r < 0)
        return r;
    struct xlact_jit_levels answer = getter(configured);
    call_leave(&call);

    if (!is_level(answer.single_gpu) || !is_level(answer.general))
        return refuse(error, -ERANGE,
                      "the JIT level getter answered %d and %d, but levels are -1 to 2",
                      answer.single_gpu, answer.general);
    *levels = answer;
    return 0;
}

int xlact_get_jit_levels(enum xlact_jit_level configured, struct xlact_jit_levels *levels,
                         struct xlact_error *error)
{
    if (!levels)
        return refuse_null(error, "the place for the levels");
    if (!is_level(configured))
        return refuse(error, -EINVAL, "%d is no JIT level: they are -1 to 2", configured);

    *levels = (struct xlact_jit_levels){configured, configured};
    if (call_find(CALL_GETTER, NULL))
        return 0;
    xlact_jit_level_getter *getter = registered;
    int r = getter ? ask(getter, configured, levels, error) : 0;
    if (r == 0)
        record_once(configured, *levels);
    return r;
}
