/* Expressions as one graph. Equal subexpressions are one node, and a node's number is above its
 * arguments'. Nodes are simplified as they are made. All local. */
#ifndef TES_FORMULA_GRAPH_H
#define TES_FORMULA_GRAPH_H

#include "base/intern.h"
#include "formula/operations.h"

#define TES_OPERATION_NUMBER(name, arguments, value) TES_OP_##name,
typedef enum {
    TES_OP_CONSTANT,
    TES_OP_INPUT,
    TES_OP_TABLE,
    TES_OPERATIONS(TES_OPERATION_NUMBER)
} tes_operation;

/** The `along` of tes_table_value() that asks for a spline's value, and for a discrete table's,
 *  which has no slope. */
enum { TES_SMOOTH = -1, TES_STEPPED = -2 };

/** One operation of a graph. Members that it does not need are 0. */
typedef struct {
    int32_t operation, argument[3];
    /** An input's tes_input_source and index, or a table's number and `along`. */
    int32_t source, index;
    double value;
} tes_node;

/** A graph of expressions. Zero-initialise it. */
typedef struct {
    tes_interner nodes;
} tes_graph;

void tes_graph_free(tes_graph *graph);

static inline int32_t tes_graph_size(const tes_graph *graph)
{
    return (int32_t)graph->nodes.ends.count;
}

static inline tes_node tes_node_at(const tes_graph *graph, int32_t node)
{
    return ((const tes_node *)graph->nodes.bytes.at)[node];
}

static inline int tes_argument_count(int operation)
{
#define TES_ARGUMENTS_OF(name, arguments, value) arguments,
    static const uint8_t COUNTS[] = {0, 0, 3, TES_OPERATIONS(TES_ARGUMENTS_OF)};
    return COUNTS[operation];
}

/** Computes any operation past TES_OP_TABLE. */
TES_INLINE double tes_operate(int operation, double a, double b, double c)
{
#define TES_OPERATION_CASE(name, arguments, value) \
    case TES_OP_##name: return tes_do_##name(a, b, c);
    switch (operation) {
        TES_OPERATIONS(TES_OPERATION_CASE)
    default: return NAN;
    }
}

bool tes_is_constant(const tes_graph *graph, int32_t node, double value);

/** Splits a node into a constant factor, which it stores, and the rest, which it returns. The rest
 *  of a constant is -1. */
int32_t tes_split_factor(const tes_graph *graph, int32_t node, double *factor);

/** Enters a node as it is, and returns its number. */
int32_t tes_node_enter(tes_graph *graph, tes_node node);

/** Enters a node, or a simpler one of the same value. A product with a constant 0 is 0. */
int32_t tes_node_make(tes_graph *graph, tes_node node);

#define TES_NODE(graph, name, ...) \
    tes_node_make(graph, (tes_node){.operation = TES_OP_##name, .argument = {__VA_ARGS__}})

int32_t tes_constant_node(tes_graph *graph, double value);
int32_t tes_input_node(tes_graph *graph, int source, int index);
int32_t tes_scaled_node(tes_graph *graph, double factor, int32_t node);
int32_t tes_difference_node(tes_graph *graph, int32_t a, int32_t b);
int32_t tes_power_node(tes_graph *graph, int32_t base, double exponent);

/** Marks the roots and all that they need. `needed` has an entry for each node so far. */
void tes_mark_needed(const tes_graph *graph, const int32_t *roots, int count, bool *needed);

bool tes_needs_node(const tes_graph *graph, int32_t root, int32_t node);

/** Gives the new node for number `old`. In `node`, its arguments have been replaced already. */
typedef int32_t tes_rewriter(tes_graph *graph, int32_t old, tes_node node, void *context);

/** Replaces each root by its copy under a rule. */
void tes_rewrite(tes_graph *graph, int32_t *roots, int count, tes_rewriter *rule, void *context);

/** The root with one node in the place of another. */
int32_t tes_substitute(tes_graph *graph, int32_t root, int32_t old, int32_t replacement);

#endif
