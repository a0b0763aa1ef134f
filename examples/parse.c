/* Precedence climbing. Each function returns the index of the node that it made, or -errno. */
#include "parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    NESTING_MAX = 200,
    POWER_PRECEDENCE = 3, /* a sign binds less tightly: -x^2 is -(x^2) */
};

static const struct {
    char symbol;
    enum opcode op;
    int precedence;
} operators[] = {{'+', OP_ADD, 1},
                 {'-', OP_SUB, 1},
                 {'*', OP_MUL, 2},
                 {'/', OP_DIV, 2},
                 {'^', OP_POW, POWER_PRECEDENCE}};

struct parser {
    struct graph *graph;
    char *const *bindings;
    const char *at;
    int nesting;
    struct xlact_error *error;
};

static int parse_expression(struct parser *parser, int precedence);

static int complain(struct parser *parser, const char *what)
{
    return xlact_fail(parser->error, -EINVAL, "%s at column %td of \"%.80s\"", what,
                      parser->at - parser->graph->name + 1, parser->graph->name);
}

static char peek(struct parser *parser)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    return *parser->at;
}

static bool accept(struct parser *parser, char symbol)
{
    bool is_there = peek(parser) == symbol;
    parser->at += is_there;
    return is_there;
}

/* Passes on the error of an input. */
static int add(struct parser *parser, struct node node)
{
    struct graph *graph = parser->graph;
    for (int k = 0; k < node_arity(&node); k++)
        if (node.inputs[k] < 0)
            return node.inputs[k];
    if (graph->length == GRAPH_MAX_NODES)
        return complain(parser, "too many nodes");
    node.value = graph_round(graph, node.value);
    graph->nodes[graph->length] = node;
    return graph->length++;
}

static int parse_parentheses(struct parser *parser)
{
    if (!accept(parser, '('))
        return complain(parser, "expected a number, a name or \"(\"");
    int inner = parse_expression(parser, 0);
    return inner < 0 || accept(parser, ')') ? inner : complain(parser, "expected \")\"");
}

static int bind(struct parser *parser, struct node node)
{
    size_t length = strlen(node.variable);
    for (char *const *binding = parser->bindings; *binding; binding++) {
        if (strncmp(*binding, node.variable, length) != 0 || (*binding)[length] != '=')
            continue;
        char *number = *binding + length + 1, *end;
        node.value = strtod(number, &end);
        if (end == number || *end)
            return xlact_fail(parser->error, -EINVAL, "\"%s\" is not NAME=NUMBER", *binding);
        return add(parser, node);
    }
    return xlact_fail(parser->error, -EINVAL, "%s has no value: add an argument such as %s=1",
                      node.variable, node.variable);
}

static int parse_name(struct parser *parser)
{
    struct node node = {.op = OP_VAR};
    for (size_t i = 0; isalnum((unsigned char)*parser->at) || *parser->at == '_'; i++) {
        if (i == sizeof node.variable - 1)
            return complain(parser, "too long a name");
        node.variable[i] = *parser->at++;
    }
    if (peek(parser) != '(')
        return bind(parser, node);
    for (enum opcode op = 0; op < OP_COUNT; op++)
        if (op_table[op].spelling && strcmp(op_table[op].spelling, node.variable) == 0)
            return add(parser, (struct node){.op = op, .inputs = {parse_parentheses(parser)}});
    return complain(parser, "no such function");
}

static int parse_operand(struct parser *parser)
{
    if (accept(parser, '-'))
        return add(parser, (struct node){.op = OP_NEG,
                                         .inputs = {parse_expression(parser, POWER_PRECEDENCE)}});
    if (isalpha((unsigned char)peek(parser)))
        return parse_name(parser);

    char *end;
    double value = strtod(parser->at, &end);
    if (end == parser->at)
        return parse_parentheses(parser);
    parser->at = end;
    return add(parser, (struct node){.op = OP_CONST, .value = value});
}

/* Returns the index of the operator that comes next, if it binds at least so tightly, or -1. */
static int accept_operator(struct parser *parser, int precedence)
{
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
        if (operators[i].precedence >= precedence && accept(parser, operators[i].symbol))
            return (int)i;
    return -1;
}

static int parse_expression(struct parser *parser, int precedence)
{
    if (parser->nesting == NESTING_MAX)
        return complain(parser, "too deep a nesting");
    parser->nesting++;
    int left = parse_operand(parser), i;
    while (left >= 0 && (i = accept_operator(parser, precedence)) >= 0) {
        bool groups_left = operators[i].op != OP_POW;
        int right = parse_expression(parser, operators[i].precedence + groups_left);
        left = add(parser, (struct node){.op = operators[i].op, .inputs = {left, right}});
    }
    parser->nesting--;
    return left;
}

int parse(struct graph *graph, char *const *bindings, struct xlact_error *error)
{
    struct parser parser = {graph, bindings, graph->name, 0, error};
    graph->length = 0;
    graph->root = parse_expression(&parser, 0);
    if (graph->root < 0)
        return graph->root;
    return peek(&parser) ? complain(&parser, "expected an operator") : 0;
}
