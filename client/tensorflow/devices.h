/*
 * TensorFlow's compilation devices. The first lookup in a process fixes the CPU's policy from the
 * flags, so look one up only once TensorFlow is about to cluster a graph.
 */
#pragma once

#include "client/tensorflow/cxx.h"

enum {
    DEVICE_SWITCHES = 9,
};

/* An XlaOpRegistry::DeviceRegistration. */
struct device {
    struct cxx_string backend;
    int32_t autoclustering; /* an enum xlact_autoclustering */
    bool switches[DEVICE_SWITCHES];
};

extern const char *const device_switch_names[DEVICE_SWITCHES];

/* The entry that device_find() needs in its caller's table of symbols. */
extern bool (*device_look_up)(const struct cxx_string *name, const struct device **device);
#define DEVICE_LOOK_UP                                                           \
    "_ZN10tensorflow13XlaOpRegistry20GetCompilationDeviceE" CXX_STRING_REFERENCE \
    "PPKNS0_18DeviceRegistrationE",                                              \
        &device_look_up

/* NULL if XLA does not compile for it. */
const struct device *device_find(const char *name);
