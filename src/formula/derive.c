#include "formula/derive.h"

#include <stdlib.h>

#define NUMBER(value) tes_constant_node(graph, value)
#define TIMES(a, b) TES_NODE(graph, MULTIPLY, a, b)
#define SQUARE(a) tes_power_node(graph, a, 2)
#define MINUS(a, b) tes_difference_node(graph, a, b)
#define ONE_OVER(a) tes_power_node(graph, a, -1)

/* The partial derivative of node n, which is not a choice, by its argument k. */
static int32_t partial(tes_graph *graph, int32_t n, int k)
{
    tes_node node = tes_node_at(graph, n);
    const int32_t a = node.argument[0], b = node.argument[1];
    switch (node.operation) {
    case TES_OP_TABLE: node.index = k; return tes_node_make(graph, node);
    case TES_OP_ADD: return NUMBER(1);
    case TES_OP_MULTIPLY: return k ? a : b;
    case TES_OP_DIVIDE: return TIMES(k ? tes_scaled_node(graph, -1, n) : NUMBER(1), ONE_OVER(b));
    case TES_OP_RATIO:
        return TIMES(k ? tes_scaled_node(graph, -1, n) : NUMBER(1),
                     TES_NODE(graph, RATIO, NUMBER(1), b));
    case TES_OP_POWER:
        /* At a base of 0 the power stays 0, whatever the exponent. */
        if (k) return TES_NODE(graph, SELECT, n, TIMES(n, TES_NODE(graph, LOG, a)), NUMBER(0));
        return TIMES(b, TES_NODE(graph, POWER, a, MINUS(b, NUMBER(1))));
    case TES_OP_SQRT: return tes_scaled_node(graph, 0.5, ONE_OVER(n));
    case TES_OP_LENGTH: return TES_NODE(graph, RATIO, NUMBER(0.5), n);
    case TES_OP_EXP: return n;
    case TES_OP_LOG: return ONE_OVER(a);
    case TES_OP_SIN: return TES_NODE(graph, COS, a);
    case TES_OP_COS: return tes_scaled_node(graph, -1, TES_NODE(graph, SIN, a));
    case TES_OP_TAN: return TES_NODE(graph, ADD, NUMBER(1), SQUARE(n));
    case TES_OP_ASIN:
    case TES_OP_ACOS:
        return tes_scaled_node(graph, node.operation == TES_OP_ASIN ? 1 : -1,
                               tes_power_node(graph, MINUS(NUMBER(1), SQUARE(a)), -0.5));
    case TES_OP_ATAN: return ONE_OVER(TES_NODE(graph, ADD, NUMBER(1), SQUARE(a)));
    case TES_OP_ATAN2:
        return TIMES(k ? tes_scaled_node(graph, -1, a) : b,
                     TES_NODE(graph, RATIO, NUMBER(1), TES_NODE(graph, ADD, SQUARE(a), SQUARE(b))));
    case TES_OP_SINH: return TES_NODE(graph, COSH, a);
    case TES_OP_COSH: return TES_NODE(graph, SINH, a);
    case TES_OP_TANH: return MINUS(NUMBER(1), SQUARE(n));
    case TES_OP_ERF:
    case TES_OP_ERFC:
        return tes_scaled_node(graph, node.operation == TES_OP_ERF ? M_2_SQRTPI : -M_2_SQRTPI,
                               TES_NODE(graph, EXP, tes_scaled_node(graph, -1, SQUARE(a))));
    case TES_OP_ABS:
        return TES_NODE(graph, SELECT, TES_NODE(graph, STEP, a), NUMBER(1), NUMBER(-1));
    default: return NUMBER(0);
    }
}

/* A node that is `when_true` if its condition is not 0, and else `when_false`. */
typedef struct {
    int32_t condition, when_true, when_false;
} choice;

static bool is_choice(tes_graph *graph, tes_node node, choice *found)
{
    const int32_t a = node.argument[0], b = node.argument[1];
    const bool is_max = node.operation == TES_OP_MAX;
    if (node.operation == TES_OP_SELECT)
        *found = (choice){a, b, node.argument[2]};
    else if (is_max || node.operation == TES_OP_MIN)
        *found = (choice){TES_NODE(graph, STEP, MINUS(a, b)), is_max ? a : b, is_max ? b : a};
    else
        return false;
    return true;
}

static int differentiable_arguments(tes_node node)
{
    const bool is_flat = node.operation == TES_OP_STEP || node.operation == TES_OP_DELTA ||
                         node.operation == TES_OP_FLOOR || node.operation == TES_OP_CEIL ||
                         (node.operation == TES_OP_TABLE && node.index == TES_STEPPED);
    return is_flat ? 0 : tes_min(tes_argument_count(node.operation), 3);
}

static int32_t slope_of(tes_graph *graph, int32_t n, const int32_t *slope)
{
    const tes_node node = tes_node_at(graph, n);
    choice c;
    if (is_choice(graph, node, &c))
        return TES_NODE(graph, SELECT, c.condition, slope[c.when_true], slope[c.when_false]);
    double rate;
    if (node.operation == TES_OP_POWER && tes_is_constant(graph, slope[node.argument[1]], 0) &&
        tes_split_factor(graph, slope[node.argument[0]], &rate) == node.argument[0])
        return tes_scaled_node(graph, rate, TIMES(node.argument[1], n));
    int32_t sum = NUMBER(0);
    const int arguments = differentiable_arguments(node);
    for (int k = 0; k < arguments; k++)
        if (!tes_is_constant(graph, slope[node.argument[k]], 0))
            sum = TES_NODE(graph, ADD, sum, TIMES(partial(graph, n, k), slope[node.argument[k]]));
    return sum;
}

int32_t tes_derive(tes_graph *graph, int32_t root, int32_t input, int32_t seed)
{
    bool *needed = tes_allocate((size_t)root + 1, sizeof *needed);
    int32_t *slope = tes_allocate((size_t)root + 1, sizeof *slope);
    tes_mark_needed(graph, &root, 1, needed);
    for (int32_t n = 0; n <= root; n++)
        if (needed[n]) slope[n] = n == input ? seed : slope_of(graph, n, slope);
    const int32_t found = slope[root];
    free(slope);
    free(needed);
    return found;
}

/* A node's state in reverse-mode differentiation. */
typedef struct {
    int32_t adjoint; /* The root's derivative by the node, so far. */
    bool varies;     /* Whether the node depends on the variables. */
    /* Whether the node lies in a branch, where its adjoint may be 0 and its value NaN. */
    bool is_in_branch;
} reverse_state;

static void add_adjoint(tes_graph *graph, reverse_state *state, int32_t adjoint, bool is_in_branch)
{
    if (!state->varies) return;
    state->adjoint = TES_NODE(graph, ADD, state->adjoint, adjoint);
    state->is_in_branch |= is_in_branch;
}

static void propagate_back(tes_graph *graph, int32_t n, reverse_state *states)
{
    const tes_node node = tes_node_at(graph, n);
    const reverse_state own = states[n];
    const int32_t zero = NUMBER(0);
    choice c;
    if (is_choice(graph, node, &c)) {
        add_adjoint(graph, &states[c.when_true],
                    TES_NODE(graph, SELECT, c.condition, own.adjoint, zero), true);
        add_adjoint(graph, &states[c.when_false],
                    TES_NODE(graph, SELECT, c.condition, zero, own.adjoint), true);
        return;
    }
    for (int k = 0; k < tes_argument_count(node.operation); k++) {
        if (!states[node.argument[k]].varies) continue;
        const int32_t factor = partial(graph, n, k), adjoint = TIMES(own.adjoint, factor);
        const bool guards =
            own.is_in_branch && tes_node_at(graph, factor).operation != TES_OP_CONSTANT;
        add_adjoint(graph, &states[node.argument[k]],
                    guards ? TES_NODE(graph, SELECT, own.adjoint, adjoint, zero) : adjoint,
                    own.is_in_branch);
    }
}

void tes_find_gradient(tes_graph *graph, int32_t root, int count, int32_t *gradient)
{
    reverse_state *states = tes_allocate((size_t)root + 1, sizeof *states);
    for (int32_t n = 0; n <= root; n++) {
        const tes_node node = tes_node_at(graph, n);
        states[n].adjoint = NUMBER(n == root);
        states[n].varies = node.operation == TES_OP_INPUT && node.source == TES_VARIABLES;
        const int arguments = differentiable_arguments(node);
        for (int k = 0; k < arguments; k++) states[n].varies |= states[node.argument[k]].varies;
    }
    for (int32_t n = root; n >= 0; n--)
        if (states[n].varies && !tes_is_constant(graph, states[n].adjoint, 0))
            propagate_back(graph, n, states);
    for (int k = 0; k < count; k++) {
        const int32_t input = tes_input_node(graph, TES_VARIABLES, k);
        gradient[k] = input <= root ? states[input].adjoint : NUMBER(0);
    }
    free(states);
}
