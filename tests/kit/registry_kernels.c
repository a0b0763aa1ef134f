/* The kernels that ops come to on backends. Each test has ops and backends of its own. */
#include <xlact/registry.h>

#include "tests/kit/expect.h"

#define BACKEND(...) \
    assert_ok(xlact_register_backend(&(struct xlact_backend){__VA_ARGS__}, &failure))
#define OP(...) assert_ok(xlact_register_op(&(struct xlact_op){__VA_ARGS__}, &failure))

static int find(const char *device, const char *op, const char *label)
{
    const struct xlact_kernel *kernel;
    return xlact_find_kernel(device, op, label, &kernel, &failure);
}

static const struct xlact_kernel *kernel_of(const char *device, const char *op, const char *label)
{
    const struct xlact_kernel *kernel;
    assert_ok(xlact_find_kernel(device, op, label, &kernel, &failure));
    return kernel;
}

static const char *types_of(const char *device, const char *op)
{
    return joined(kernel_of(device, op, NULL)->constraints[0].types);
}

static const char *ops_of(const char *device, bool include_compilation_only)
{
    const struct xlact_kernel **kernels;
    assert_ok(xlact_list_kernels(device, include_compilation_only, &kernels, &failure));
    const char *names[64];
    size_t length = 0;
    for (size_t i = 0; kernels[i]; i++)
        if (strncmp(kernels[i]->op, "List", 4) == 0)
            names[length++] = kernels[i]->op;
    free(kernels);
    return joined((struct xlact_names){names, length});
}

static int set_up(void **state)
{
    BACKEND(.name = "CPU_JIT", .types = "f32, f64, i32");
    BACKEND(.name = "GPU_JIT", .types = "f16, f32");
    return xlact_register_device(&(struct xlact_device){"CPU", "CPU_JIT"}, NULL);
}

static void a_kernel_has_the_types_of_both_op_and_backend(void **state)
{
    OP(.name = "Cast", .constraints = {{"To", "f16, f32, i32"}, {"From"}});
    const struct xlact_kernel *kernel = kernel_of("CPU_JIT", "Cast", NULL);
    assert_int_equal(kernel->constraints_length, 2);
    assert_string_equal(kernel->constraints[0].attribute, "From");
    assert_string_equal(joined(kernel->constraints[0].types), "f32 f64 i32");
    assert_string_equal(joined(kernel->constraints[1].types), "f32 i32");
    assert_string_equal(joined(kernel_of("GPU_JIT", "Cast", NULL)->constraints[1].types),
                        "f16 f32");
    assert_true(xlact_kernel_accepts(kernel, "To", "i32"));
    assert_false(xlact_kernel_accepts(kernel, "To", "f64"));
    assert_true(xlact_kernel_accepts(kernel, "Other", "f16"));
}

static void an_attribute_that_is_named_twice_takes_the_types_of_both(void **state)
{
    OP(.name = "Twice", .constraints = {{"T", "f32"}, {"T", "i32"}});
    assert_string_equal(types_of("CPU_JIT", "Twice"), "f32 i32");
}

static void an_attribute_with_no_type_left_means_no_kernel(void **state)
{
    OP(.name = "Gather", .constraints = {{"T"}, {"Tidx", "i32"}});
    assert_ok(find("CPU_JIT", "Gather", NULL));
    assert_refused(find("GPU_JIT", "Gather", NULL), -ENOENT, "supports none of its types");
}

static void resource_variant_and_string_types_are_added_on_request(void **state)
{
    OP(.name = "Arg", .constraints = {{"T", "f32"}}, .allow_resource_types = true);
    OP(.name = "While", .constraints = {{"T", "c64"}}, .allow_variant_types = true);
    OP(.name = "Print", .constraints = {{"T"}}, .allow_string_type = true);
    assert_string_equal(types_of("GPU_JIT", "Arg"), "f32 resource");
    assert_string_equal(types_of("GPU_JIT", "While"), "variant");
    assert_string_equal(types_of("GPU_JIT", "Print"), "f16 f32 string");
}

static void an_allow_list_keeps_an_op_off_other_backends(void **state)
{
    OP(.name = "Fft", .backends = "GPU_JIT");
    OP(.name = "Nowhere", .backends = "");
    assert_ok(find("GPU_JIT", "Fft", NULL));
    assert_refused(find("CPU_JIT", "Fft", NULL), -ENOENT, "other backends only");
    assert_refused(find("CPU_JIT", "Nowhere", NULL), -ENOENT, "other backends only");
}

static void a_general_registration_yields_to_one_for_the_backend(void **state)
{
    OP(.name = "Conv", .constraints = {{"T", "f32"}});
    assert_string_equal(types_of("GPU_JIT", "Conv"), "f32");
    OP(.name = "Conv", .constraints = {{"T", "f16"}}, .backends = "GPU_JIT");
    assert_string_equal(types_of("GPU_JIT", "Conv"), "f16");
    assert_string_equal(types_of("CPU_JIT", "Conv"), "f32");

    OP(.name = "Conv", .constraints = {{"T", "c64"}}, .backends = "CPU_JIT");
    assert_refused(find("CPU_JIT", "Conv", NULL), -ENOENT, "supports none of its types");
}

static void *make_plain(const struct xlact_kernel *kernel, void *node)
{
    return node;
}

static void *make_fast(const struct xlact_kernel *kernel, void *node)
{
    return (void *)kernel->label;
}

static void a_label_chooses_among_kernels_and_their_factories(void **state)
{
    OP(.name = "Dot", .label = "fast", .backends = "CPU_JIT", .factory = make_fast);
    assert_refused(find("CPU_JIT", "Dot", NULL), -ENOENT, "other labels only");
    OP(.name = "Dot", .factory = make_plain);
    const struct xlact_kernel *plain = kernel_of("CPU_JIT", "Dot", NULL);
    const struct xlact_kernel *fast = kernel_of("CPU_JIT", "Dot", "fast");
    assert_string_equal(plain->factory(plain, "node"), "node");
    assert_string_equal(fast->factory(fast, "node"), "fast");
}

static void kernels_are_listed_with_or_without_the_compilation_only_ones(void **state)
{
    OP(.name = "ListC");
    OP(.name = "ListB", .compilation_only = true);
    OP(.name = "ListA", .constraints = {{"T", "f64"}});
    assert_string_equal(ops_of("CPU_JIT", true), "ListA ListB ListC");
    assert_string_equal(ops_of("CPU_JIT", false), "ListA ListC");
    assert_string_equal(ops_of("GPU_JIT", true), "ListB ListC");
}

static void a_device_has_the_kernels_of_its_backend(void **state)
{
    OP(.name = "Neg");
    assert_ptr_equal(kernel_of("CPU", "Neg", NULL), kernel_of("CPU_JIT", "Neg", NULL));
    assert_string_equal(kernel_of("CPU", "Neg", NULL)->backend, "CPU_JIT");
    assert_refused(find("CPU", "Unheard", NULL), -ENOENT, "it is not registered");

    assert_ok(xlact_register_device(&(struct xlact_device){"TPU", "TPU_JIT"}, &failure));
    assert_refused(find("TPU", "Neg", NULL), -ENODEV, "backend \"TPU_JIT\" of device \"TPU\"");
    BACKEND(.name = "TPU_JIT");
    assert_ok(find("TPU", "Neg", NULL));
}

static void an_unknown_backend_is_an_error(void **state)
{
    const struct xlact_kernel **kernels;
    assert_refused(xlact_list_kernels("NPU", true, &kernels, &failure), -ENODEV, "\"NPU\"");
    assert_null(kernels);
}

static bool drop_sort(void *calls, struct xlact_kernel *kernel)
{
    bool is_sort = strcmp(kernel->op, "Sort") == 0;
    *(int *)calls += is_sort;
    return !is_sort;
}

static void a_filter_may_drop_a_kernel_and_is_asked_once(void **state)
{
    static int calls;
    BACKEND(.name = "DROPS", .filter = drop_sort, .context = &calls);
    OP(.name = "Sort");
    OP(.name = "Kept");
    assert_ok(find("DROPS", "Kept", NULL));
    assert_refused(find("DROPS", "Sort", NULL), -ENOENT, "filter drops it");
    assert_refused(find("DROPS", "Sort", NULL), -ENOENT, "filter drops it");
    assert_ok(find("CPU_JIT", "Sort", NULL));
    assert_int_equal(calls, 1);
}

static bool alter(void *context, struct xlact_kernel *kernel)
{
    if (strcmp(kernel->op, "Emptied") == 0)
        return xlact_kernel_remove_types(kernel, "T", "f32, f64") == 0;
    if (strcmp(kernel->op, "Altered") != 0)
        return true;
    kernel->label = "altered";
    kernel->compilation_only = true;
    kernel->factory = make_fast;
    return xlact_kernel_add_types(kernel, "T", "string, bf16") == 0 &&
           xlact_kernel_remove_types(kernel, "T", "f64") == 0 &&
           xlact_kernel_add_types(kernel, "U", "f32") == -ENOENT;
}

static void a_filter_may_alter_a_kernel_for_its_own_backend(void **state)
{
    BACKEND(.name = "ALTERS", .types = "f32, f64", .filter = alter);
    OP(.name = "Altered", .constraints = {{"T"}});
    OP(.name = "Emptied", .constraints = {{"T"}});
    const struct xlact_kernel *kernel = kernel_of("ALTERS", "Altered", "altered");
    assert_string_equal(joined(kernel->constraints[0].types), "bf16 f32 string");
    assert_true(kernel->compilation_only && kernel->factory == make_fast);
    assert_refused(find("ALTERS", "Altered", NULL), -ENOENT, "another label");
    assert_refused(find("ALTERS", "Emptied", NULL), -ENOENT, "filter drops it");
    assert_string_equal(types_of("CPU_JIT", "Altered"), "f32 f64 i32");
    assert_int_equal(xlact_kernel_add_types((struct xlact_kernel *)kernel, "T", "i8"), -EPERM);
}

static bool call_back(void *results, struct xlact_kernel *kernel)
{
    if (strcmp(kernel->op, "Asks") == 0) {
        int *r = results;
        r[0] = xlact_register_op(&(struct xlact_op){.name = "FromFilter"}, NULL);
        r[1] = find("CPU_JIT", "Asks", NULL);
        r[2] = find("CALLS", "Asks", NULL);
        r[3] = xlact_record_registry(NULL);
    }
    return true;
}

static void a_filter_may_call_the_registry(void **state)
{
    static int results[] = {1, 1, 1, 1};
    BACKEND(.name = "CALLS", .filter = call_back, .context = results);
    OP(.name = "Asks");
    assert_ok(find("CALLS", "Asks", NULL));
    assert_memory_equal(results, ((int[]){0, 0, -ELOOP, -ELOOP}), sizeof results);
    assert_ok(find("CALLS", "FromFilter", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_has_the_types_of_both_op_and_backend),
        cmocka_unit_test(an_attribute_that_is_named_twice_takes_the_types_of_both),
        cmocka_unit_test(an_attribute_with_no_type_left_means_no_kernel),
        cmocka_unit_test(resource_variant_and_string_types_are_added_on_request),
        cmocka_unit_test(an_allow_list_keeps_an_op_off_other_backends),
        cmocka_unit_test(a_general_registration_yields_to_one_for_the_backend),
        cmocka_unit_test(a_label_chooses_among_kernels_and_their_factories),
        cmocka_unit_test(kernels_are_listed_with_or_without_the_compilation_only_ones),
        cmocka_unit_test(a_device_has_the_kernels_of_its_backend),
        cmocka_unit_test(an_unknown_backend_is_an_error),
        cmocka_unit_test(a_filter_may_drop_a_kernel_and_is_asked_once),
        cmocka_unit_test(a_filter_may_alter_a_kernel_for_its_own_backend),
        cmocka_unit_test(a_filter_may_call_the_registry),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
