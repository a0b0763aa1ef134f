/* Listeners cannot be removed, so each test's own stop acting when it ends. */
#include <pthread.h>
#include <stdatomic.h>
#include <xlact.h>

#include "tests/unit/unit.h"

struct probe {
    char letter;
    int result;
    bool echoes;
    int test;
};

static int current_test, innermost_result;
static char heard[64];

static int hear(struct probe *probe, char kind)
{
    if (probe->test != current_test)
        return 0;
    size_t used = strlen(heard);
    snprintf(heard + used, sizeof heard - used, "%c%c ", probe->letter, kind);
    return probe->result;
}

static int on_compilation(void *probe, const struct xlact_compilation *event)
{
    return hear(probe, event->site ? 'S' : 'c');
}

static int on_remark(void *context, const struct xlact_remark *event)
{
    struct probe *probe = context;
    int r = hear(probe, 'r');
    if (probe->echoes && probe->test == current_test) {
        int inner = xlact_broadcast_remark(event);
        innermost_result = innermost_result ?: inner;
    }
    return r;
}

static int on_clustering(void *probe, const struct xlact_clustering *event)
{
    return hear(probe, 'g');
}

static int on_flush(void *probe)
{
    return hear(probe, 'f');
}

static void add(struct probe *probe)
{
    probe->test = current_test;
    struct xlact_listener all = {probe, on_compilation, on_remark, on_clustering, on_flush};
    assert_int_equal(xlact_register_listener(&all), 0);
}

static int end_test(void **state)
{
    current_test++;
    *heard = '\0';
    return 0;
}

TEST(listeners_hear_each_kind_in_the_order_of_registration)
{
    static struct probe a = {'a'}, b = {'b'};
    add(&a);
    assert_int_equal(xlact_register_listener(&(struct xlact_listener){0}), 0);
    assert_int_equal(xlact_broadcast_compilation(&(struct xlact_compilation){0}), 0);
    add(&b);
    assert_int_equal(xlact_broadcast_remark(&(struct xlact_remark){0}), 0);
    assert_int_equal(xlact_broadcast_clustering(&(struct xlact_clustering){0}), 0);
    assert_int_equal(xlact_flush(30000), 0);
    assert_string_equal(heard, "ac ar br ag bg af bf ");
}

TEST(the_first_error_stops_a_broadcast_but_not_a_flush)
{
    static struct probe a = {'a'}, b = {'b', -EIO}, c = {'c', -EPIPE};
    add(&a);
    add(&b);
    add(&c);
    assert_int_equal(xlact_broadcast_compilation(&(struct xlact_compilation){"vetoed"}), -EIO);
    assert_int_equal(xlact_flush(30000), -EIO);
    assert_string_equal(heard, "ac bc af bf cf ");
}

TEST(a_listener_may_broadcast_to_a_bounded_depth)
{
    static struct probe a = {'a', .echoes = true};
    add(&a);
    assert_int_equal(xlact_broadcast_remark(&(struct xlact_remark){.name = "echo"}), 0);
    assert_string_equal(heard, "ar ar ar ar ar ar ar ar ");
    assert_int_equal(innermost_result, -ELOOP);
}

TEST(a_struct_of_an_older_or_newer_header_is_read_as_far_as_both_know_it)
{
    static struct probe a = {'a'};
    add(&a);
    struct {
        struct xlact_compilation known;
        int64_t later;
    } event = {{.site = "here"}, 1};
    size_t older = offsetof(struct xlact_compilation, site);
    assert_int_equal(xlact_broadcast_compilation_sized(&event.known, older), 0);
    assert_int_equal(xlact_broadcast_compilation_sized(&event.known, sizeof event), 0);
    assert_string_equal(heard, "ac aS ");
}

TEST(a_null_event_or_array_is_refused_unheard)
{
    static struct probe a = {'a'};
    add(&a);
    assert_int_equal(xlact_broadcast_compilation(NULL), -EINVAL);
    assert_int_equal(xlact_broadcast_clustering(&(struct xlact_clustering){.clusters_length = 1}),
                     -EINVAL);
    assert_int_equal(xlact_register_listener(NULL), -EINVAL);
    assert_string_equal(heard, "");
}

static atomic_int calls;

static int count_call(void *context, const struct xlact_clustering *event)
{
    calls += event->clustered_node_count;
    return 0;
}

static void *register_while_broadcasting(void *unused)
{
    for (int i = 0; i < 50; i++) {
        xlact_register_listener(&(struct xlact_listener){.on_clustering = count_call});
        xlact_broadcast_clustering(&(struct xlact_clustering){0});
    }
    return NULL;
}

TEST(threads_may_register_while_others_broadcast)
{
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, register_while_broadcasting, NULL), 0);
    for (size_t i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    xlact_broadcast_clustering(&(struct xlact_clustering){.clustered_node_count = 1});
    assert_int_equal(calls, 8 * 50);
}

static int say_flushed(void *context)
{
    return puts("flushed at exit") < 0;
}

/* test_units.py looks for the line. */
TEST(a_listener_for_exit_is_registered)
{
    assert_int_equal(xlact_register_listener(&(struct xlact_listener){.on_flush = say_flushed}), 0);
}

#define ALONE(test) cmocka_unit_test_teardown(test, end_test)

RUN(ALONE(listeners_hear_each_kind_in_the_order_of_registration),
    ALONE(the_first_error_stops_a_broadcast_but_not_a_flush),
    ALONE(a_listener_may_broadcast_to_a_bounded_depth),
    ALONE(a_struct_of_an_older_or_newer_header_is_read_as_far_as_both_know_it),
    ALONE(a_null_event_or_array_is_refused_unheard),
    ALONE(threads_may_register_while_others_broadcast), ALONE(a_listener_for_exit_is_registered))
