#include "ops.h"

#include <math.h>
#include <string.h>

#include <xlact/jit_level.h>
#include <xlact/registry.h>

#define FUNCTION(name, expression)                 \
    static double apply_##name(double x, double y) \
    {                                              \
        (void)y;                                   \
        return expression;                         \
    }

FUNCTION(add, x + y)
FUNCTION(sub, x - y)
FUNCTION(mul, (x) * (y))
FUNCTION(div, x / y)
FUNCTION(pow, pow(x, y))
FUNCTION(reciprocal, 1 / x)
FUNCTION(neg, -x)
FUNCTION(sqrt, sqrt(x))
FUNCTION(exp, exp(x))
FUNCTION(log, log(x))
FUNCTION(sin, sin(x))
FUNCTION(cos, cos(x))
FUNCTION(tan, tan(x))
FUNCTION(erf, erf(x))
FUNCTION(gamma, tgamma(x))

const struct op op_table[OP_COUNT] = {
    [OP_CONST] = {.name = "Const"},
    [OP_VAR] = {.name = "Var"},
    [OP_ADD] = {"Add", NULL, 2, apply_add, false},
    [OP_SUB] = {"Sub", NULL, 2, apply_sub, false},
    [OP_MUL] = {"Mul", NULL, 2, apply_mul, false},
    [OP_DIV] = {"Div", NULL, 2, apply_div, false},
    [OP_POW] = {"Pow", NULL, 2, apply_pow, false},
    [OP_NEG] = {"Neg", NULL, 1, apply_neg, false},
    [OP_SQRT] = {"Sqrt", "sqrt", 1, apply_sqrt, false},
    [OP_EXP] = {"Exp", "exp", 1, apply_exp, false},
    [OP_LOG] = {"Log", "log", 1, apply_log, false},
    [OP_SIN] = {"Sin", "sin", 1, apply_sin, false},
    [OP_COS] = {"Cos", "cos", 1, apply_cos, false},
    [OP_TAN] = {"Tan", "tan", 1, apply_tan, false},
    [OP_ERF] = {"Erf", "erf", 1, apply_erf, true},
    [OP_GAMMA] = {"Gamma", "gamma", 1, apply_gamma, false},
};

static void *make_plain(const struct xlact_kernel *kernel, void *node)
{
    (void)kernel;
    struct step *step = node;
    step->function = op_table[step->op].apply;
    return step;
}

/* The exponent is a constant input, so its value is known here. */
static void *make_power(const struct xlact_kernel *kernel, void *node)
{
    (void)kernel;
    struct step *step = node;
    step->function = *step->y == -1 ? apply_reciprocal : apply_pow;
    return step;
}

/* This backend has no tangent, and takes logarithms in double precision only. */
static bool filter_for_steps(void *context, struct xlact_kernel *kernel)
{
    (void)context;
    if (strcmp(kernel->op, "Log") == 0)
        xlact_kernel_remove_types(kernel, "T", "f32");
    return strcmp(kernel->op, "Tan") != 0;
}

XLACT_REGISTER_BACKEND(.name = "STEPS", .types = "f32, f64", .filter = filter_for_steps);

XLACT_REGISTER_DEVICE(.name = "CPU", .backend = "STEPS",
                      .autoclustering = XLACT_IF_ENABLED_GLOBALLY);
XLACT_REGISTER_DEVICE(.name = "JIT_CPU", .backend = "STEPS", .autoclustering = XLACT_ALWAYS,
                      .cluster_slow_ops = true);

/* Gamma is left to the interpreter. */
XLACT_REGISTER_OP(.name = "Add", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Sub", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Mul", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Div", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Neg", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Sqrt", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Log", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Sin", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Cos", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Tan", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Erf", .constraints = {{"T"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Exp", .constraints = {{"T", "f64"}}, .factory = make_plain);
XLACT_REGISTER_OP(.name = "Pow", .constraints = {{"T"}}, .constant_inputs = "y",
                  .factory = make_power);

/* The compiler is on unless the user says otherwise. */
static struct xlact_jit_levels choose_levels(enum xlact_jit_level configured)
{
    if (configured == XLACT_JIT_DEFAULT)
        return (struct xlact_jit_levels){.single_gpu = XLACT_JIT_ON_2, .general = XLACT_JIT_ON_1};
    return (struct xlact_jit_levels){.single_gpu = configured, .general = configured};
}

XLACT_REGISTER_JIT_LEVEL_GETTER(choose_levels);
