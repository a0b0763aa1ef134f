#undef NDEBUG
#include "tests/kit/trace.h"

int add_in_debug_build(struct xlact_pipeline *pipeline, const struct xlact_pass *checker)
{
    return xlact_pipeline_add_debug_checker(pipeline, checker, &failure);
}
