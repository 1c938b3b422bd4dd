#include "formula/graph.h"

#include <stdlib.h>

void tes_graph_free(tes_graph *graph)
{
    free(tes_interner_finish(&graph->nodes));
    *graph = (tes_graph){0};
}

bool tes_is_constant(const tes_graph *graph, int32_t node, double value)
{
    const tes_node found = tes_node_at(graph, node);
    return found.operation == TES_OP_CONSTANT && found.value == value;
}

int32_t tes_node_enter(tes_graph *graph, tes_node node)
{
    return tes_intern(&graph->nodes, &node, sizeof node);
}

int32_t tes_constant_node(tes_graph *graph, double value)
{
    return tes_node_enter(graph, (tes_node){.operation = TES_OP_CONSTANT, .value = value});
}

int32_t tes_input_node(tes_graph *graph, int source, int index)
{
    return tes_node_enter(graph,
                          (tes_node){.operation = TES_OP_INPUT, .source = source, .index = index});
}

static int32_t enter_pair(tes_graph *graph, int operation, int32_t a, int32_t b)
{
    return tes_node_enter(graph, (tes_node){.operation = operation, .argument = {a, b}});
}

/* A product has at most one constant factor, which is outermost and first. */
int32_t tes_split_factor(const tes_graph *graph, int32_t node, double *factor)
{
    const tes_node whole = tes_node_at(graph, node);
    const bool is_product = whole.operation == TES_OP_MULTIPLY;
    const tes_node first = is_product ? tes_node_at(graph, whole.argument[0]) : whole;
    *factor = first.operation == TES_OP_CONSTANT ? first.value : 1;
    if (first.operation != TES_OP_CONSTANT) return node;
    return is_product ? whole.argument[1] : -1;
}

static int32_t join_factor(tes_graph *graph, double factor, int32_t rest)
{
    if (factor == 0 || rest < 0) return tes_constant_node(graph, factor);
    return factor == 1 ? rest
                       : enter_pair(graph, TES_OP_MULTIPLY, tes_constant_node(graph, factor), rest);
}

int32_t tes_scaled_node(tes_graph *graph, double factor, int32_t node)
{
    double own;
    const int32_t rest = tes_split_factor(graph, node, &own);
    return join_factor(graph, factor * own, rest);
}

static int32_t product(tes_graph *graph, int32_t a, int32_t b)
{
    double left, right;
    a = tes_split_factor(graph, a, &left);
    b = tes_split_factor(graph, b, &right);
    const int32_t low = tes_min(a, b), high = tes_max(a, b);
    return join_factor(graph, left * right,
                       low < 0 ? high : enter_pair(graph, TES_OP_MULTIPLY, low, high));
}

static int32_t sum(tes_graph *graph, int32_t a, int32_t b)
{
    double left, right;
    const int32_t rest = tes_split_factor(graph, a, &left);
    if (tes_split_factor(graph, b, &right) == rest) return join_factor(graph, left + right, rest);
    if (left == 0 || right == 0) return left == 0 ? b : a;
    return enter_pair(graph, TES_OP_ADD, tes_min(a, b), tes_max(a, b));
}

int32_t tes_difference_node(tes_graph *graph, int32_t a, int32_t b)
{
    return sum(graph, a, tes_scaled_node(graph, -1, b));
}

/* The node's exponent, or NaN unless it is a power with a constant, whole exponent. */
static double whole_exponent(const tes_graph *graph, tes_node node)
{
    if (node.operation != TES_OP_POWER) return NAN;
    const tes_node exponent = tes_node_at(graph, node.argument[1]);
    return exponent.operation == TES_OP_CONSTANT && exponent.value == rint(exponent.value)
               ? exponent.value
               : NAN;
}

int32_t tes_power_node(tes_graph *graph, int32_t base, double exponent)
{
    tes_node inner = tes_node_at(graph, base);
    if (inner.operation == TES_OP_CONSTANT || exponent == 0)
        return tes_constant_node(graph, pow(inner.value, exponent));
    if (exponent == rint(exponent) && !isnan(whole_exponent(graph, inner))) {
        exponent *= whole_exponent(graph, inner);
        base = inner.argument[0];
        inner = tes_node_at(graph, base);
    }
    if (inner.operation == TES_OP_LENGTH && fmod(exponent, 2) == 0) {
        exponent /= 2;
        base = inner.argument[0];
    }
    return exponent == 1
               ? base
               : enter_pair(graph, TES_OP_POWER, base, tes_constant_node(graph, exponent));
}

/* Writes a / b as a product where that lets powers of one base share its reciprocal. A quotient of
 * two parameters stays exact. */
static int32_t quotient(tes_graph *graph, int32_t a, int32_t b)
{
    const tes_node below = tes_node_at(graph, b);
    if (tes_is_constant(graph, a, 0)) return a;
    if (below.operation == TES_OP_CONSTANT || !isnan(whole_exponent(graph, below)) ||
        (below.operation == TES_OP_INPUT && below.source == TES_VARIABLES))
        return product(graph, a, tes_power_node(graph, b, -1));
    return enter_pair(graph, TES_OP_DIVIDE, a, b);
}

int32_t tes_node_make(tes_graph *graph, tes_node node)
{
    if (node.operation <= TES_OP_TABLE) return tes_node_enter(graph, node);
    const int32_t a = node.argument[0], b = node.argument[1], c = node.argument[2];
    double value[3] = {0};
    bool known[3] = {true, true, true};
    for (int k = 0; k < tes_argument_count(node.operation); k++) {
        const tes_node argument = tes_node_at(graph, node.argument[k]);
        known[k] = argument.operation == TES_OP_CONSTANT;
        value[k] = argument.value;
    }
    if (known[0] && known[1] && known[2])
        return tes_constant_node(graph, tes_operate(node.operation, value[0], value[1], value[2]));
    if (node.operation == TES_OP_ADD) return sum(graph, a, b);
    if (node.operation == TES_OP_MULTIPLY) return product(graph, a, b);
    if (node.operation == TES_OP_DIVIDE) return quotient(graph, a, b);
    if (node.operation == TES_OP_POWER && known[1]) return tes_power_node(graph, a, value[1]);
    if (node.operation == TES_OP_SELECT && (known[0] || b == c)) return value[0] != 0 ? b : c;
    return tes_node_enter(graph, node);
}

void tes_mark_needed(const tes_graph *graph, const int32_t *roots, int count, bool *needed)
{
    int32_t highest = -1;
    for (int k = 0; k < count; k++) {
        needed[roots[k]] = true;
        highest = tes_max(highest, roots[k]);
    }
    for (int32_t n = highest; n >= 0; n--) {
        if (!needed[n]) continue;
        const tes_node node = tes_node_at(graph, n);
        for (int k = 0; k < tes_argument_count(node.operation); k++)
            needed[node.argument[k]] = true;
    }
}

bool tes_needs_node(const tes_graph *graph, int32_t root, int32_t node)
{
    bool *needed = tes_allocate((size_t)tes_graph_size(graph), sizeof *needed);
    tes_mark_needed(graph, &root, 1, needed);
    const bool is_needed = needed[node];
    free(needed);
    return is_needed;
}

void tes_rewrite(tes_graph *graph, int32_t *roots, int count, tes_rewriter *rule, void *context)
{
    const int32_t size = tes_graph_size(graph);
    bool *needed = tes_allocate((size_t)size, sizeof *needed);
    int32_t *copy = tes_allocate((size_t)size, sizeof *copy);
    tes_mark_needed(graph, roots, count, needed);
    for (int32_t n = 0; n < size; n++) {
        if (!needed[n]) continue;
        tes_node node = tes_node_at(graph, n);
        for (int k = 0; k < tes_argument_count(node.operation); k++)
            node.argument[k] = copy[node.argument[k]];
        copy[n] = rule(graph, n, node, context);
    }
    for (int k = 0; k < count; k++) roots[k] = copy[roots[k]];
    free(copy);
    free(needed);
}

static int32_t swap(tes_graph *graph, int32_t old, tes_node node, void *context)
{
    const int32_t *from_and_to = context;
    return old == from_and_to[0] ? from_and_to[1] : tes_node_make(graph, node);
}

int32_t tes_substitute(tes_graph *graph, int32_t root, int32_t old, int32_t replacement)
{
    tes_rewrite(graph, &root, 1, swap, (int32_t[]){old, replacement});
    return root;
}
