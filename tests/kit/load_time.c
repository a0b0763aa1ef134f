/* The macros that register before main(), and their failures. */
#include <xlact/jit_level.h>
#include <xlact/registry.h>

#include "tests/kit/expect.h"

static struct xlact_jit_levels turn_on(enum xlact_jit_level configured)
{
    return (struct xlact_jit_levels){XLACT_JIT_ON_2, XLACT_JIT_ON_1};
}

#define TWO_ON_ONE_LINE(first, second)  \
    XLACT_REGISTER_OP(.name = (first)); \
    XLACT_REGISTER_OP(.name = (second))

XLACT_REGISTER_OP(.name = "Add", .constraints = {{"T", "f32, i8"}, {"U"}});
TWO_ON_ONE_LINE("Sub", "Mul");
XLACT_REGISTER_DEVICE(.name = "CPU", .backend = "CPU_JIT");
XLACT_REGISTER_BACKEND(.name = "CPU_JIT", .types = "f32, f64");
XLACT_REGISTER_BACKEND(.name = "GPU_JIT");
XLACT_REGISTER_JIT_LEVEL_GETTER(turn_on);

XLACT_REGISTER_OP(.name = "Sub");
XLACT_REGISTER_BACKEND(.name = "GPU_JIT");
XLACT_REGISTER_JIT_LEVEL_GETTER(turn_on);

static void any_number_of_macros_in_a_file_register_in_any_order(void **state)
{
    const struct xlact_kernel **kernels;
    assert_ok(xlact_list_kernels("CPU", true, &kernels, &failure));
    assert_string_equal(joined(kernels[0]->constraints[0].types), "f32");
    assert_string_equal(kernels[1]->op, "Mul");
    assert_string_equal(kernels[2]->op, "Sub");
    assert_null(kernels[3]);
    free(kernels);
    assert_non_null(xlact_find_backend("GPU_JIT"));
}

static void a_macro_registers_the_getter(void **state)
{
    struct xlact_jit_levels levels;
    assert_ok(xlact_get_jit_levels(XLACT_JIT_OFF, &levels, &failure));
    assert_int_equal(levels.single_gpu, XLACT_JIT_ON_2);
}

static void failures_are_kept_with_their_place(void **state)
{
    assert_refused(xlact_load_error(0, &failure), -EEXIST, "op \"Sub\" is registered already");
    assert_refused(xlact_load_error(1, &failure), -EEXIST, "backend \"GPU_JIT\"");
    assert_refused(xlact_load_error(2, &failure), -EEXIST, "getter");
    assert_refused(xlact_load_error(2, &failure), -EEXIST, "load_time.c:");
    assert_int_equal(xlact_load_error(3, &failure), 0);
}

static void failures_past_the_limit_are_counted(void **state)
{
    for (int i = 0; i < XLACT_MAX_LOAD_ERRORS; i++)
        xlact_keep_load_error_(-EINVAL, &(struct xlact_error){"wrong"}, "file.c", 7);
    assert_refused(xlact_load_error(XLACT_MAX_LOAD_ERRORS - 1, &failure), -EINVAL,
                   "file.c:7: wrong");
    assert_refused(xlact_load_error(XLACT_MAX_LOAD_ERRORS, &failure), -EOVERFLOW, "3 more");
    assert_int_equal(xlact_load_error(XLACT_MAX_LOAD_ERRORS + 1, &failure), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_macros_in_a_file_register_in_any_order),
        cmocka_unit_test(a_macro_registers_the_getter),
        cmocka_unit_test(failures_are_kept_with_their_place),
        cmocka_unit_test(failures_past_the_limit_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
