"""Whole programs, built as users build them, that hand the library code of their own."""

import pytest

LATE_FLAG = """
#include <xlact/registry.h>
static bool has_f64;
static bool filter(void *flag, struct xlact_kernel *kernel)
{
    return *(bool *)flag && kernel;
}
XLACT_REGISTER_BACKEND(.name = "B", .filter = filter, .context = &has_f64);
XLACT_REGISTER_OP(.name = "Add");
int main(void)
{
    has_f64 = xlact_find_backend("B") && xlact_find_op("Add");
    const struct xlact_kernel *kernel;
    return xlact_find_kernel("B", "Add", NULL, &kernel, NULL) != 0;
}"""

PLUGIN = """
#include <xlact/registry.h>
static void *make(const struct xlact_kernel *kernel, void *node)
{
    return kernel ? node : NULL;
}
XLACT_REGISTER_OP(.name = "Add", .factory = make);"""

HOST = """
#include <dlfcn.h>
#include <xlact/registry.h>
XLACT_REGISTER_BACKEND(.name = "B");
int main(void)
{
    const struct xlact_kernel *kernel;
    return dlclose(dlopen("./plugin.so", RTLD_NOW)) ||
           xlact_find_kernel("B", "Add", NULL, &kernel, NULL) ||
           kernel->factory(kernel, &kernel) != &kernel;
}"""


def build(machine, text, *flags):
    source = machine.directory / "source.c"
    source.write_text(text)
    return machine.compile(source, *flags)


@pytest.mark.parametrize("disabled", [0, 1])
def test_recording_runs_no_filter_before_a_kernel_is_asked_for(daemon, disabled):
    daemon.run(build(daemon.machine, LATE_FLAG), env={"XLACT_DISABLE": disabled})
    assert len(daemon.events("--kind", "registry")) == 1 - disabled


def test_the_factory_of_a_closed_plugin_can_still_be_called(daemon):
    plugin = build(daemon.machine, PLUGIN, "-shared", "-fPIC")
    plugin.rename(plugin.with_name("plugin.so"))
    daemon.run(build(daemon.machine, HOST))


FIRST_CHECK = """
#include <xlact/pipeline.h>
static int refuse(void *context, void *module, bool *changed, struct xlact_error *error)
{
    return xlact_fail(error, -1, "born wrong");
}
int main(void)
{
    struct xlact_pipeline *pipeline;
    xlact_pipeline_new("main", &pipeline, NULL);
    struct xlact_pass checker = {.name = "verify", .run = refuse};
    xlact_pipeline_add_checker(pipeline, &checker, NULL);
    int r = xlact_pipeline_run(pipeline, NULL, NULL, NULL, NULL);
    xlact_pipeline_free(pipeline);
    return r == 0;
}"""


def test_a_first_check_that_fails_is_recorded(daemon):
    daemon.run(build(daemon.machine, FIRST_CHECK, "-Wno-unused-parameter"))
    (event,) = daemon.events("--kind", "pass")
    assert event["name"] == "pipeline-start" and "born wrong" in event["error"]
