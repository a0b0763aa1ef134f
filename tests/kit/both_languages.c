/* Uses every macro of the kit, and is built as C and as C++. */
#include <xlact/jit_level.h>
#include <xlact/pipeline.h>
#include <xlact/registry.h>

static struct xlact_jit_levels turn_on(enum xlact_jit_level configured)
{
    struct xlact_jit_levels levels = {XLACT_JIT_ON_2, configured};
    return levels;
}

XLACT_REGISTER_JIT_LEVEL_GETTER(turn_on);
XLACT_REGISTER_BACKEND(.name = "JIT", .types = "f32, f64");
XLACT_REGISTER_DEVICE(.name = "CPU", .backend = "JIT", .cluster_slow_ops = true);
XLACT_REGISTER_OP(.name = "Add", .constraints = {{"T", "f32"}, {"U"}});
XLACT_REGISTER_OP(.name = "Reshape", .constant_inputs = "shape");

int main(void)
{
    const struct xlact_kernel *kernel;
    struct xlact_jit_levels levels;
    struct xlact_pipeline *pipeline;
    if (xlact_load_error(0, NULL) || xlact_find_kernel("CPU", "Add", NULL, &kernel, NULL) ||
        xlact_get_jit_levels(XLACT_JIT_OFF, &levels, NULL) || levels.single_gpu != XLACT_JIT_ON_2 ||
        xlact_pipeline_new("empty", &pipeline, NULL))
        return 1;
    int r = xlact_pipeline_run(pipeline, NULL, NULL, NULL, NULL);
    xlact_pipeline_free(pipeline);
    return r;
}
