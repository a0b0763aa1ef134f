/* Backends, devices and ops. The tests share one registry, so each has names of its own. */
#include <pthread.h>

#include <xlact/registry.h>

#include "tests/kit/expect.h"

#define BACKEND(...) xlact_register_backend(&(struct xlact_backend){__VA_ARGS__}, &failure)
#define DEVICE(...) xlact_register_device(&(struct xlact_device){__VA_ARGS__}, &failure)
#define OP(...) xlact_register_op(&(struct xlact_op){__VA_ARGS__}, &failure)

/* Those of a listing that start with the prefix. */
static const char *listed(int (*list)(const char ***, struct xlact_error *), const char *prefix)
{
    const char **names;
    assert_ok(list(&names, &failure));
    size_t length = 0;
    for (size_t i = 0; names[i]; i++)
        if (strncmp(names[i], prefix, strlen(prefix)) == 0)
            names[length++] = names[i];
    const char *text = joined((struct xlact_names){names, length});
    free(names);
    return text;
}

static void an_empty_registry_lists_nothing(void **state)
{
    assert_string_equal(listed(xlact_list_backends, ""), "");
    assert_string_equal(listed(xlact_list_devices, ""), "");
    assert_string_equal(listed(xlact_list_ops, ""), "");
}

static void backends_are_listed_and_looked_up_by_name(void **state)
{
    assert_ok(BACKEND(.name = "list_b", .types = " i32,f32, ,i32"));
    assert_ok(BACKEND(.name = "list_a"));
    assert_string_equal(listed(xlact_list_backends, "list_"), "list_a list_b");
    assert_string_equal(joined(xlact_find_backend("list_b")->types), "f32 i32");
    assert_null(xlact_find_backend("list_c"));
    assert_null(xlact_find_backend(NULL));
}

static void a_backend_cannot_be_registered_twice(void **state)
{
    assert_ok(BACKEND(.name = "twice", .types = "f32"));
    assert_refused(BACKEND(.name = "twice", .types = "f64"), -EEXIST, "backend \"twice\"");
    assert_string_equal(joined(xlact_find_backend("twice")->types), "f32");
}

static void a_device_keeps_its_backend_policy_and_each_switch(void **state)
{
    for (int i = 0; i < 9; i++) {
        char name[] = {'d', (char)('0' + i), '\0'};
        const struct xlact_device given = {name,   "JIT",  i % 3,  i == 0, i == 1, i == 2,
                                           i == 3, i == 4, i == 5, i == 6, i == 7, i == 8};
        assert_ok(xlact_register_device(&given, &failure));
        const struct xlact_device *device = xlact_find_device(name);
        assert_string_equal(device->backend, "JIT");
        assert_int_equal(device->autoclustering, i % 3);
        assert_memory_equal(&device->cluster_resource_variable_ops_unsafely,
                            &given.cluster_resource_variable_ops_unsafely, 9);
    }
    assert_string_equal(listed(xlact_list_devices, "d"), "d0 d1 d2 d3 d4 d5 d6 d7 d8");
    assert_null(xlact_find_device("JIT"));
}

static void registering_a_device_again_changes_nothing(void **state)
{
    assert_ok(DEVICE(.name = "again", .backend = "JIT"));
    assert_ok(DEVICE(.name = "again", .backend = "JIT", .autoclustering = XLACT_ALWAYS));
    assert_refused(DEVICE(.name = "again", .backend = "OTHER"), -EEXIST, "\"JIT\" already");
    assert_int_equal(xlact_find_device("again")->autoclustering, XLACT_IF_EXPLICITLY_REQUESTED);
    assert_string_equal(xlact_find_device("again")->backend, "JIT");
}

static void ops_are_listed_once_each_and_sorted(void **state)
{
    assert_ok(OP(.name = "ListB"));
    assert_ok(OP(.name = "ListA"));
    assert_ok(OP(.name = "ListB", .backends = "X"));
    assert_string_equal(listed(xlact_list_ops, "List"), "ListA ListB");
}

static void an_op_tells_its_constant_inputs_and_whether_it_is_metadata(void **state)
{
    char name[] = "Slice", inputs[] = "size, begin";
    assert_ok(OP(.name = name, .constant_inputs = inputs));
    *name = *inputs = 'x';
    assert_ok(OP(.name = "Shape", .is_metadata_op = true));
    assert_string_equal(joined(xlact_find_op("Slice")->constant_inputs), "begin size");
    assert_false(xlact_find_op("Slice")->is_metadata_op);
    assert_true(xlact_find_op("Shape")->is_metadata_op);
    assert_null(xlact_find_op("Unheard"));
}

static const struct xlact_input inputs[] = {{"z", 1}, {"values", 2}, {"none", 0}, {"axes", 2}};

static void assert_constant(const char *op, const char *own, const size_t *expected, size_t count)
{
    size_t indices[5], length;
    const struct xlact_node node = {op, inputs, 4, own};
    assert_ok(xlact_constant_operands(&node, indices, 5, &length, &failure));
    assert_int_equal(length, count);
    assert_memory_equal(indices, expected, count * sizeof *expected);
}

static void constant_inputs_become_sorted_indices_of_a_node(void **state)
{
    assert_ok(OP(.name = "Concat", .constant_inputs = "axes, absent, none, z"));
    assert_constant("Concat", NULL, (size_t[]){0, 3, 4}, 3);
    assert_constant("Unheard", NULL, (size_t[]){0}, 0);

    size_t index, length;
    const struct xlact_node node = {"Concat", inputs, 4};
    assert_refused(xlact_constant_operands(&node, &index, 1, &length, &failure), -ERANGE, "Concat");
    assert_int_equal(length, 3);
}

static void a_node_may_name_its_own_constant_inputs(void **state)
{
    assert_ok(OP(.name = "Call", .constant_inputs = "z"));
    assert_constant("Call", "values", (size_t[]){1, 2}, 2);
    assert_constant("Call", "", (size_t[]){0}, 1);
    assert_constant("Unheard", "axes", (size_t[]){3, 4}, 2);
}

static void two_registrations_must_agree_on_every_flag(void **state)
{
    assert_ok(OP(.name = "Flags", .constant_inputs = "a, b"));
#define SECOND(...) OP(.name = "Flags", .backends = "X", .constant_inputs = __VA_ARGS__)
    assert_refused(SECOND("a, b", .compilation_only = true), -EEXIST, "compilation_only");
    assert_refused(SECOND("a, b", .allow_resource_types = true), -EEXIST, "allow_resource_types");
    assert_refused(SECOND("a, b", .allow_variant_types = true), -EEXIST, "allow_variant_types");
    assert_refused(SECOND("a, b", .allow_string_type = true), -EEXIST, "allow_string_type");
    assert_refused(SECOND("a, b", .is_metadata_op = true), -EEXIST, "is_metadata_op");
    assert_refused(SECOND("a, c"), -EEXIST,
                   "op \"Flags\" is registered already, and differs in constant_inputs");
    assert_ok(SECOND("b,a", .constraints = {{"T", "f32"}}));
}

static void two_registrations_must_be_for_different_backends(void **state)
{
    assert_ok(OP(.name = "Where", .backends = "X, Y"));
    assert_ok(OP(.name = "Where"));
    assert_ok(OP(.name = "Where", .backends = "Z"));
    assert_refused(OP(.name = "Where"), -EEXIST, "for any backend");
    assert_refused(OP(.name = "Where", .backends = "W, Z"), -EEXIST, "for backend \"Z\"");
    assert_ok(OP(.name = "Where", .backends = "W"));
}

static void registrations_with_different_labels_never_conflict(void **state)
{
    assert_ok(OP(.name = "Labels", .label = "fast", .is_metadata_op = true));
    assert_ok(OP(.name = "Labels"));
    assert_refused(OP(.name = "Labels", .label = ""), -EEXIST, "for any backend");
    assert_refused(OP(.name = "Labels", .label = "fast"), -EEXIST, "is_metadata_op");
    assert_false(xlact_find_op("Labels")->is_metadata_op);
}

static void what_is_missing_or_misnamed_is_refused(void **state)
{
    assert_refused(xlact_register_backend(NULL, &failure), -EINVAL, "NULL");
    assert_refused(xlact_register_device(NULL, &failure), -EINVAL, "NULL");
    assert_refused(xlact_register_op(NULL, &failure), -EINVAL, "NULL");
    assert_refused(BACKEND(.name = "a, b"), -EINVAL, "no comma");
    assert_refused(DEVICE(.name = "bad"), -EINVAL, "device \"bad\": its backend needs a name");
    assert_refused(DEVICE(.name = "bad", .backend = "X", .autoclustering = 3), -EINVAL, "policy");
    assert_refused(OP(.name = ""), -EINVAL, "needs a name");
    assert_refused(OP(.name = "Bad", .constraints = {{"T"}, {NULL, "f32"}}), -EINVAL, "\"Bad\"");
    assert_null(xlact_find_device("bad"));
    assert_null(xlact_find_op("Bad"));
}

static void a_struct_from_an_older_header_is_read_only_to_its_size(void **state)
{
    const struct xlact_op op = {.name = "Old", .is_metadata_op = true};
    assert_ok(xlact_register_op_sized(&op, offsetof(struct xlact_op, is_metadata_op), &failure));
    assert_false(xlact_find_op("Old")->is_metadata_op);
}

enum {
    RACED_OPS = 500,
};

static _Atomic int accepted, found;

static void *race(void *unused)
{
    for (int i = 0; i < RACED_OPS; i++) {
        char name[16];
        snprintf(name, sizeof name, "Race%d", i);
        const struct xlact_op op = {.name = name, .constraints = {{"T"}}};
        accepted += xlact_register_op(&op, NULL) == 0;
        const struct xlact_kernel *kernel;
        found += xlact_find_kernel("race", name, NULL, &kernel, NULL) == 0;
    }
    return NULL;
}

static void of_threads_that_register_one_op_exactly_one_succeeds(void **state)
{
    assert_ok(BACKEND(.name = "race", .types = "f32"));
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, race, NULL), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(accepted, RACED_OPS);
    assert_int_equal(found, 4 * RACED_OPS);
}

static void a_full_table_refuses_what_is_new(void **state)
{
    char name[16];
    int r = 0;
    for (int i = 0; i <= XLACT_MAX_DEVICES && r == 0; i++) {
        snprintf(name, sizeof name, "full%d", i);
        r = DEVICE(.name = name, .backend = "X");
    }
    assert_refused(DEVICE(.name = name, .backend = "X"), -ENOSPC, "256 devices");
    assert_ok(DEVICE(.name = "full0", .backend = "X"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_registry_lists_nothing),
        cmocka_unit_test(backends_are_listed_and_looked_up_by_name),
        cmocka_unit_test(a_backend_cannot_be_registered_twice),
        cmocka_unit_test(a_device_keeps_its_backend_policy_and_each_switch),
        cmocka_unit_test(registering_a_device_again_changes_nothing),
        cmocka_unit_test(ops_are_listed_once_each_and_sorted),
        cmocka_unit_test(an_op_tells_its_constant_inputs_and_whether_it_is_metadata),
        cmocka_unit_test(constant_inputs_become_sorted_indices_of_a_node),
        cmocka_unit_test(a_node_may_name_its_own_constant_inputs),
        cmocka_unit_test(two_registrations_must_agree_on_every_flag),
        cmocka_unit_test(two_registrations_must_be_for_different_backends),
        cmocka_unit_test(registrations_with_different_labels_never_conflict),
        cmocka_unit_test(what_is_missing_or_misnamed_is_refused),
        cmocka_unit_test(a_struct_from_an_older_header_is_read_only_to_its_size),
        cmocka_unit_test(of_threads_that_register_one_op_exactly_one_succeeds),
        cmocka_unit_test(a_full_table_refuses_what_is_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
