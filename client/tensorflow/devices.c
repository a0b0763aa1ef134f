#include "client/tensorflow/devices.h"

const char *const device_switch_names[DEVICE_SWITCHES] = {
    "cluster_resource_variable_ops_unsafely",
    "cluster_stack_ops",
    "cluster_tensor_array_ops",
    "cluster_stateful_rng_ops",
    "cluster_control_trigger",
    "elide_assert_and_checknumerics",
    "cluster_variant_ops",
    "cluster_slow_ops",
    "cluster_inaccurate_ops",
};

bool (*device_look_up)(const struct cxx_string *name, const struct device **device);

const struct device *device_find(const char *name)
{
    const struct device *device;
    struct cxx_string string = cxx_string_of(name);
    return device_look_up(&string, &device) ? device : NULL;
}
