#include <pthread.h>
#include <xlact.h>

#include "tests/unit/unit.h"

#define assert_annotation(expected) assert_string_equal(xlact_annotation_get(), expected)

TEST(scopes_are_joined_and_end_with_their_blocks)
{
    {
        XLACT_SCOPED_ANNOTATION("train");
        {
            XLACT_SCOPED_ANNOTATIONF("step %d", 7);
            XLACT_SCOPED_ANNOTATION("forward");
            assert_annotation("train::step 7::forward");
        }
        assert_annotation("train");
    }
    assert_annotation("");
}

TEST(a_mark_closes_all_that_was_opened_since_and_only_once)
{
    size_t outer = xlact_annotation_push("a"), middle = xlact_annotation_push("b");
    size_t inner = xlact_annotation_push("c");
    xlact_annotation_pop(middle);
    xlact_annotation_pop(inner);
    assert_annotation("a");
    xlact_annotation_pop(outer);
    assert_annotation("");
}

TEST(an_empty_name_adds_no_separator)
{
    XLACT_SCOPED_ANNOTATION(NULL);
    XLACT_SCOPED_ANNOTATION("a");
    XLACT_SCOPED_ANNOTATION("");
    XLACT_SCOPED_ANNOTATION("b");
    assert_annotation("a::b");
}

TEST(names_are_not_computed_while_the_switch_is_off)
{
    int computed = 0;
    xlact_annotation_enable(false);
    XLACT_SCOPED_ANNOTATIONF("step %d", ++computed);
    XLACT_SCOPED_ANNOTATION(++computed ? "a" : "b");
    xlact_annotation_enable(true);
    assert_int_equal(computed, 0);
    assert_annotation("");
}

/* The model is a plain list of what was open while the switch was on. */
TEST(any_order_of_pushes_pops_and_switches_leaves_the_stack_right)
{
    enum {
        DEPTH = 40
    };
    char model[DEPTH + 1][DEPTH * 8] = {""};
    size_t marks[DEPTH], depth = 0;
    unsigned seed = 1;
    for (int i = 0; i < 100000; i++) {
        int choice = rand_r(&seed) % 8;
        if (choice == 0) {
            xlact_annotation_enable(!xlact_annotation_enabled());
        } else if (choice < 3 && depth > 0) {
            depth = (size_t)rand_r(&seed) % depth;
            xlact_annotation_pop(marks[depth]);
        } else if (depth < DEPTH) {
            marks[depth] = xlact_annotation_pushf("%d", i % 1000);
            char *end = mempcpy(model[depth + 1], model[depth], strlen(model[depth]));
            *end = '\0';
            if (xlact_annotation_enabled())
                snprintf(end, 8, "%s%d", *model[depth] ? "::" : "", i % 1000);
            depth++;
        }
        assert_annotation(xlact_annotation_enabled() ? model[depth] : "");
    }
    xlact_annotation_enable(true);
    xlact_annotation_pop(0);
}

static void *work_under(void *annotation)
{
    static char seen[64];
    XLACT_SCOPED_ANNOTATION("pool");
    int used;
    {
        XLACT_SCOPED_ADOPTION(annotation);
        XLACT_SCOPED_ANNOTATION("task");
        used = snprintf(seen, sizeof seen, "%s, ", xlact_annotation_get());
    }
    snprintf(seen + used, sizeof seen - (size_t)used, "%s", xlact_annotation_get());
    return seen;
}

TEST(a_scope_handed_to_a_worker_stands_in_for_its_own)
{
    XLACT_SCOPED_ANNOTATION("train");
    pthread_t worker;
    void *seen;
    assert_int_equal(pthread_create(&worker, NULL, work_under, (void *)xlact_annotation_get()), 0);
    pthread_join(worker, &seen);
    assert_string_equal(seen, "train::task, pool");
    assert_annotation("train");
}

RUN(cmocka_unit_test(scopes_are_joined_and_end_with_their_blocks),
    cmocka_unit_test(a_mark_closes_all_that_was_opened_since_and_only_once),
    cmocka_unit_test(an_empty_name_adds_no_separator),
    cmocka_unit_test(names_are_not_computed_while_the_switch_is_off),
    cmocka_unit_test(any_order_of_pushes_pops_and_switches_leaves_the_stack_right),
    cmocka_unit_test(a_scope_handed_to_a_worker_stands_in_for_its_own))
