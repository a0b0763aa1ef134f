/* The ops of the language. ops.c also registers the ones that can be compiled. */
#pragma once

#include <stdbool.h>

enum opcode {
    OP_CONST,
    OP_VAR,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_POW,
    OP_NEG,
    OP_SQRT,
    OP_EXP,
    OP_LOG,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ERF,
    OP_GAMMA,
    OP_COUNT,
};

typedef double op_function(double x, double y);

struct op {
    const char *name;
    const char *spelling; /* as a function in an expression, or NULL */
    int arity;
    op_function *apply;
    bool is_slow;
};

extern const struct op op_table[OP_COUNT];

/* One op of a compiled cluster. A kernel's factory is handed one, and chooses its function. */
struct step {
    enum opcode op;
    const double *x, *y;
    double *result;
    op_function *function;
};
