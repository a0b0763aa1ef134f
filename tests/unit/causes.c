/* The cause that the library gives a compilation, as a listener hears it. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <xlact.h>

#include "base/cleanup.h"
#include "tests/unit/unit.h"

#define SIZES(...) \
    .shape = (int64_t[]){__VA_ARGS__}, .rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define LIST(field, type, ...) \
    .field = (type[]){__VA_ARGS__}, .field##_length = sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define ARGUMENTS(...) LIST(arguments, struct xlact_argument, __VA_ARGS__)
#define SETTINGS(...) LIST(settings, struct xlact_pair, __VA_ARGS__)
#define STRUCTURES(...) LIST(structures, struct xlact_pair, __VA_ARGS__)
#define GUARDS(...) LIST(failed_guards, struct xlact_guard, __VA_ARGS__)
#define X(...)                         \
    {                                  \
        "x", "f32", SIZES(__VA_ARGS__) \
    }

/* Each test compiles a function of its own name. */
#define COMPILE(...) compile(__func__, &(struct xlact_signature){__VA_ARGS__})

static _Thread_local struct {
    int32_t cause, count;
    int64_t cumulative_us;
    char detail[4096], storm[4096];
    int storms;
} heard;

static int on_compilation(void *context, const struct xlact_compilation *event)
{
    heard.cause = event->cause;
    heard.count = event->compile_count;
    heard.cumulative_us = event->cumulative_compile_time_us;
    snprintf(heard.detail, sizeof heard.detail, "%s", event->detail ?: "");
    return 0;
}

static int on_remark(void *context, const struct xlact_remark *event)
{
    heard.storms += event->warning == XLACT_RECOMPILE_STORM;
    snprintf(heard.storm, sizeof heard.storm, "%s", event->debug_information);
    return 0;
}

__attribute__((constructor)) static void listen_in(void)
{
    xlact_register_listener(&(struct xlact_listener){NULL, on_compilation, on_remark});
}

static int compile(const char *name, const struct xlact_signature *signature)
{
    return xlact_broadcast_compilation(
        &(struct xlact_compilation){name, .compile_time_us = 1000, .signature = signature});
}

#define HEARD(wanted_cause, wanted_detail)                         \
    do {                                                           \
        assert_string_equal(heard.detail, wanted_detail);          \
        assert_int_equal(heard.cause, XLACT_CAUSE_##wanted_cause); \
    } while (0)

TEST(each_change_has_its_cause_and_names_the_argument)
{
    COMPILE(ARGUMENTS(X(16, 8), {"rate", .value = "1.0"}));
    HEARD(FIRST, "");
    COMPILE(ARGUMENTS(X(24, 8), {"rate", .value = "1.0"}));
    HEARD(SHAPE, "shape of `x` changed on axis 0: 16 -> 24");
    COMPILE(ARGUMENTS(X(24, 8), {"rate", .value = "0.5"}));
    HEARD(VALUE, "value of `rate` changed: 1.0 -> 0.5");
    COMPILE(ARGUMENTS({"x", "bf16", SIZES(24, 8)}, {"rate", .value = "0.5"}));
    HEARD(DTYPE, "dtype of `x` changed: f32 -> bf16");
    COMPILE(ARGUMENTS({"x", "bf16", SIZES(24, 8), .placement = "gpu:1"}, {"rate", .value = "0.5"}));
    HEARD(PLACEMENT, "placement of `x` changed: unspecified -> gpu:1");
    COMPILE(ARGUMENTS(X(16, 8), {"rate", .value = "1.0"}, {"mask", "bool", SIZES(16)}));
    HEARD(STRUCTURE, "structure of `mask` changed: absent -> bool[16]");
    COMPILE(ARGUMENTS(X(-1), {"rate", .value = "1.0"}));
    HEARD(SHAPE, "shape of `x` changed: [24,8] -> [?]");
    assert_int_equal(heard.count, 7);
    assert_int_equal(heard.cumulative_us, 7000);
}

TEST(it_is_compared_with_the_closest_and_not_the_last)
{
    COMPILE(ARGUMENTS(X(16), {"train", .value = "True"}));
    COMPILE(ARGUMENTS({"x", "f16", SIZES(64)}, {"train", .value = "False"}));
    COMPILE(ARGUMENTS(X(4), {"train", .value = "True"}));
    HEARD(SHAPE, "shape of `x` changed on axis 0: 16 -> 4");
}

TEST(a_setting_comes_before_the_types_that_it_changes)
{
    COMPILE(ARGUMENTS(X(8)));
    COMPILE(ARGUMENTS({"x", "f64", SIZES(8)}), SETTINGS({"x64", "True"}));
    HEARD(CONFIG, "setting `x64` changed: default -> True; dtype of `x` changed: f32 -> f64");
}

TEST(a_container_of_another_kind_is_named)
{
    COMPILE(ARGUMENTS({"pair[0]", "f32"}), STRUCTURES({"pair", "list"}));
    COMPILE(ARGUMENTS({"pair[0]", "f32"}), STRUCTURES({"pair", "tuple"}));
    HEARD(STRUCTURE, "structure of `pair` changed: list -> tuple");
}

TEST(arguments_are_matched_by_path_or_else_by_place)
{
    COMPILE(ARGUMENTS({NULL, "f32", SIZES(1)}, {"a", .value = "1"}, {"b", .value = "2"}));
    COMPILE(ARGUMENTS({NULL, "f32", SIZES(2)}, {"b", .value = "2"}, {"a", .value = "1"}));
    HEARD(SHAPE, "shape of `argument 0` changed on axis 0: 1 -> 2");
}

TEST(a_new_object_is_the_cause_whatever_its_arguments)
{
    COMPILE("a.py:1", 1, ARGUMENTS(X(8)));
    COMPILE("a.py:1", 2, ARGUMENTS(X(9)));
    assert_int_equal(heard.cause, XLACT_CAUSE_NEW_FUNCTION);
    COMPILE("a.py:1", 1, ARGUMENTS(X(9)));
    HEARD(SHAPE, "shape of `x` changed on axis 0: 8 -> 9");
    COMPILE("b.py:1", 3, ARGUMENTS(X(9)));
    HEARD(FIRST, "");
}

TEST(the_same_signature_again_has_no_known_cause)
{
    COMPILE(ARGUMENTS(X(8)));
    COMPILE(ARGUMENTS(X(9)));
    COMPILE(ARGUMENTS(X(8)));
    HEARD(UNKNOWN, "it was compiled for the same signature before");
}

TEST(only_what_a_failed_guard_tests_is_a_cause)
{
    COMPILE(ARGUMENTS(X(16), {"step", .value = "0"}), .number = 0);
    COMPILE(ARGUMENTS(X(24), {"step", .value = "1"}), .number = 1,
            GUARDS({"x", XLACT_CAUSE_SHAPE, "size mismatch", 0}));
    HEARD(SHAPE, "shape of `x` changed on axis 0: 16 -> 24");
    COMPILE(ARGUMENTS(X(32), {"step", .value = "2"}), .number = 2,
            GUARDS({"x", XLACT_CAUSE_SHAPE, "size mismatch", 0},
                   {"x", XLACT_CAUSE_GUARD, "stride mismatch", 1}));
    HEARD(GUARD, "a guard on `x` failed: stride mismatch");
}

TEST(what_failed_is_not_compared_with)
{
    const struct xlact_signature signature = {ARGUMENTS(X(8))};
    xlact_broadcast_compilation(&(struct xlact_compilation){
        __func__, .signature = &signature, .outcome = &(struct xlact_outcome){"out of memory"}});
    COMPILE(ARGUMENTS(X(8)));
    HEARD(FIRST, "");
    assert_int_equal(heard.count, 2);
}

TEST(long_values_that_differ_only_at_their_end_differ)
{
    static char value[100000];
    memset(value, 'a', sizeof value - 1);
    COMPILE(ARGUMENTS({"text", .value = value}));
    value[sizeof value - 2] = 'b';
    COMPILE(ARGUMENTS({"text", .value = value}));
    assert_int_equal(heard.cause, XLACT_CAUSE_VALUE);
    assert_in_range(strlen(heard.detail), 100, 600);
}

TEST(a_storm_is_raised_at_10_and_then_at_each_fourfold)
{
    heard.storms = 0;
    for (int i = 1; i <= 200; i++) {
        COMPILE(ARGUMENTS(X(i)));
        assert_int_equal(heard.storms, (i >= 10) + (i >= 40) + (i >= 160));
    }
    assert_string_equal(heard.storm, "160 compilations took 160 ms; the cause of 159 is shape; in "
                                     "the last, shape of `x` changed on axis 0: 159 -> 160");
}

TEST(the_ops_of_eager_code_may_compile_for_every_layer)
{
    heard.storms = 0;
    for (int i = 1; i <= 160; i++) {
        assert_int_equal(heard.storms, 0);
        xlact_broadcast_compilation(&(struct xlact_compilation){
            __func__, .eager = true, .signature = &(struct xlact_signature){ARGUMENTS(X(i))}});
    }
    assert_int_equal(heard.storms, 1);
}

TEST(a_null_array_is_refused_and_a_signature_past_the_limit_is_not_read)
{
    assert_int_equal(COMPILE(.arguments_length = 1), -EINVAL);
    assert_int_equal(COMPILE(.failed_guards_length = 1), -EINVAL);
    assert_int_equal(COMPILE(ARGUMENTS({"x", .rank = 2})), -EINVAL);
    assert_int_equal(COMPILE(ARGUMENTS(X(1))), 0);
    HEARD(FIRST, "");
    assert_int_equal(
        COMPILE(.arguments = &(struct xlact_argument){0}, .arguments_length = SIZE_MAX), 0);
    HEARD(UNKNOWN, "the signature is too large to compare");
}

/* 40 functions, each with 4 signatures of about 0.6 MB, are more than the library holds. */
TEST(memory_is_bounded_and_what_was_forgotten_is_unknown)
{
    static struct xlact_argument arguments[5000];
    int64_t size = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++)
        arguments[i] = (struct xlact_argument){NULL, "f32", &size, 1};
    struct mallinfo2 before = mallinfo2();
    for (int i = 0; i < 160; i++, size++) {
        char definition[16];
        snprintf(definition, sizeof definition, "%d", i / 4);
        COMPILE(definition, .arguments = arguments, .arguments_length = ARRAY_LENGTH(arguments));
        assert_int_equal(heard.cause, i % 4 ? XLACT_CAUSE_SHAPE : XLACT_CAUSE_FIRST);
    }
    struct mallinfo2 after = mallinfo2();
    assert_true(after.uordblks + after.hblkhd < before.uordblks + before.hblkhd + (34 << 20));
    COMPILE("0", ARGUMENTS(X(1)));
    HEARD(UNKNOWN, "its earlier signatures are no longer held");
}

TEST(a_derived_input_is_the_cause_only_if_nothing_else_differs)
{
    COMPILE(ARGUMENTS({"flag", .value = "False"}));
    COMPILE(ARGUMENTS({"<sum>", "f32", SIZES(4)}, {"flag", .value = "True"}));
    HEARD(VALUE,
          "value of `flag` changed: False -> True; structure of `<sum>` changed: absent -> f32[4]");
    COMPILE(ARGUMENTS({"<sum>", "f32", SIZES(5)}, {"flag", .value = "True"}));
    HEARD(SHAPE, "shape of `<sum>` changed on axis 0: 4 -> 5");
}

TEST(traces_raise_a_storm_and_are_no_compilations)
{
    heard.storms = heard.count = 0;
    for (int size = 1; size <= 10; size++) {
        struct xlact_signature signature = {ARGUMENTS(X(size))};
        struct xlact_compilation trace = {__func__, 0, 1000, .signature = &signature};
        assert_int_equal(xlact_note_trace(&trace), 0);
        assert_int_equal(heard.storms, size == 10);
    }
    assert_string_equal(heard.storm, "10 traces took 10 ms; the cause of 9 is shape; in the last, "
                                     "shape of `x` changed on axis 0: 9 -> 10");
    assert_int_equal(heard.count, 0);
    assert_int_equal(xlact_note_trace(&(struct xlact_compilation){__func__}), -EINVAL);
}

static void *compile_many(void *first)
{
    for (int i = 0; i < 200; i++)
        compile("shared", &(struct xlact_signature){ARGUMENTS(X((intptr_t)first + i))});
    return NULL;
}

TEST(threads_share_one_count)
{
    pthread_t threads[4];
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        pthread_create(&threads[i], NULL, compile_many, (void *)(1000 * i));
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
    compile("shared", &(struct xlact_signature){ARGUMENTS(X(9999))});
    assert_int_equal(heard.count, 801);
}

RUN(cmocka_unit_test(each_change_has_its_cause_and_names_the_argument),
    cmocka_unit_test(it_is_compared_with_the_closest_and_not_the_last),
    cmocka_unit_test(a_setting_comes_before_the_types_that_it_changes),
    cmocka_unit_test(a_container_of_another_kind_is_named),
    cmocka_unit_test(arguments_are_matched_by_path_or_else_by_place),
    cmocka_unit_test(a_new_object_is_the_cause_whatever_its_arguments),
    cmocka_unit_test(the_same_signature_again_has_no_known_cause),
    cmocka_unit_test(only_what_a_failed_guard_tests_is_a_cause),
    cmocka_unit_test(what_failed_is_not_compared_with),
    cmocka_unit_test(long_values_that_differ_only_at_their_end_differ),
    cmocka_unit_test(a_storm_is_raised_at_10_and_then_at_each_fourfold),
    cmocka_unit_test(the_ops_of_eager_code_may_compile_for_every_layer),
    cmocka_unit_test(a_null_array_is_refused_and_a_signature_past_the_limit_is_not_read),
    cmocka_unit_test(memory_is_bounded_and_what_was_forgotten_is_unknown),
    cmocka_unit_test(a_derived_input_is_the_cause_only_if_nothing_else_differs),
    cmocka_unit_test(traces_raise_a_storm_and_are_no_compilations),
    cmocka_unit_test(threads_share_one_count))
