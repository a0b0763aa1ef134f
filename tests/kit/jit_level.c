/* A process has one getter, so these tests depend on their order. */
#include <pthread.h>

#include <xlact/jit_level.h>

#include "tests/kit/expect.h"

static void assert_levels(enum xlact_jit_level configured, int single_gpu, int general)
{
    struct xlact_jit_levels levels;
    assert_ok(xlact_get_jit_levels(configured, &levels, &failure));
    assert_int_equal(levels.single_gpu, single_gpu);
    assert_int_equal(levels.general, general);
}

/* Builds on the answer without a getter, and has a wrong one for level 2. */
static struct xlact_jit_levels raise_single_gpu(enum xlact_jit_level configured)
{
    struct xlact_jit_levels levels;
    xlact_get_jit_levels(configured, &levels, NULL);
    levels.single_gpu++;
    return levels;
}

static struct xlact_jit_levels turn_off(enum xlact_jit_level configured)
{
    return (struct xlact_jit_levels){XLACT_JIT_OFF, XLACT_JIT_OFF};
}

static void with_no_getter_both_are_the_configured_level(void **state)
{
    for (int level = XLACT_JIT_OFF; level <= XLACT_JIT_ON_2; level++)
        assert_levels(level, level, level);
}

static void what_is_missing_or_no_level_is_refused(void **state)
{
    struct xlact_jit_levels levels;
    assert_refused(xlact_get_jit_levels(3, &levels, &failure), -EINVAL, "3 is no JIT level");
    assert_refused(xlact_get_jit_levels(XLACT_JIT_OFF, NULL, &failure), -EINVAL, "NULL");
    assert_refused(xlact_register_jit_level_getter(NULL, &failure), -EINVAL, "NULL");
}

static _Atomic int accepted, answered;

static void *race(void *barrier)
{
    pthread_barrier_wait(barrier);
    accepted += xlact_register_jit_level_getter(raise_single_gpu, NULL) == 0;
    struct xlact_jit_levels levels;
    answered += xlact_get_jit_levels(XLACT_JIT_ON_1, &levels, NULL) == 0 &&
                levels.single_gpu == XLACT_JIT_ON_2;
    return NULL;
}

static void of_threads_that_register_a_getter_exactly_one_succeeds(void **state)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 8);
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, race, &barrier), 0);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(accepted, 1);
    assert_int_equal(answered, 8);
}

static void the_getter_maps_the_configured_level_and_may_ask_in_turn(void **state)
{
    assert_levels(XLACT_JIT_DEFAULT, XLACT_JIT_ON_1, XLACT_JIT_DEFAULT);
    assert_levels(XLACT_JIT_ON_1, XLACT_JIT_ON_2, XLACT_JIT_ON_1);
}

static void a_second_getter_is_an_error_and_changes_nothing(void **state)
{
    assert_refused(xlact_register_jit_level_getter(turn_off, &failure), -EEXIST, "already");
    assert_levels(XLACT_JIT_ON_1, XLACT_JIT_ON_2, XLACT_JIT_ON_1);
}

static void an_answer_that_is_no_level_is_an_error(void **state)
{
    struct xlact_jit_levels levels;
    assert_refused(xlact_get_jit_levels(XLACT_JIT_ON_2, &levels, &failure), -ERANGE, "3 and 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_getter_both_are_the_configured_level),
        cmocka_unit_test(what_is_missing_or_no_level_is_refused),
        cmocka_unit_test(of_threads_that_register_a_getter_exactly_one_succeeds),
        cmocka_unit_test(the_getter_maps_the_configured_level_and_may_ask_in_turn),
        cmocka_unit_test(a_second_getter_is_an_error_and_changes_nothing),
        cmocka_unit_test(an_answer_that_is_no_level_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
