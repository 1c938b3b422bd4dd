/* Each node gets its slope by the shift. A slope may depend on parameters, as in
 * (1 - lambda) u0 + lambda u1, so every value that the shift leaves alone is given an arbitrary
 * number. Two different polynomials all but never agree at such a point. */
#include "model/atm/shift.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    double slope; /* NaN unless the node is linear in the shift. */
    double value; /* Counts where the slope is 0. */
} traits;

static double arbitrary_value(int32_t node)
{
    return 1.5 + sin(sqrt(node + 0.7) * 1000) / 2;
}

static double sum_without_rounding(double a, double b)
{
    return fabs(a + b) <= 1e-14 * (fabs(a) + fabs(b)) ? 0 : a + b;
}

static double common_slope(traits a, traits b)
{
    return sum_without_rounding(a.slope, -b.slope) == 0 ? a.slope : NAN;
}

static double slope_of(int operation, const traits argument[3])
{
    const traits a = argument[0], b = argument[1], c = argument[2];
    if (a.slope == 0 && b.slope == 0 && c.slope == 0) return 0;
    switch (operation) {
    case TES_OP_ADD: return sum_without_rounding(a.slope, b.slope);
    case TES_OP_MULTIPLY:
        if (a.slope == 0) return a.value * b.slope;
        return b.slope == 0 ? a.slope * b.value : NAN;
    case TES_OP_DIVIDE: return b.slope == 0 ? a.slope / b.value : NAN;
    case TES_OP_MIN:
    case TES_OP_MAX: return common_slope(a, b);
    case TES_OP_SELECT: return a.slope == 0 ? common_slope(b, c) : NAN;
    default: return NAN;
    }
}

static traits traits_of(const tes_graph *graph, int32_t number, const traits *earlier)
{
    const tes_node node = tes_node_at(graph, number);
    if (node.operation == TES_OP_CONSTANT) return (traits){0, node.value};
    if (node.operation == TES_OP_INPUT)
        return (traits){node.source == TES_VARIABLES, arbitrary_value(number)};
    traits argument[3] = {{0, 0}};
    for (int k = 0; k < tes_argument_count(node.operation); k++)
        argument[k] = earlier[node.argument[k]];
    const bool is_arithmetic = node.operation == TES_OP_ADD || node.operation == TES_OP_MULTIPLY ||
                               node.operation == TES_OP_DIVIDE;
    return (traits){slope_of(node.operation, argument),
                    is_arithmetic && argument[0].slope == 0 && argument[1].slope == 0
                        ? tes_operate(node.operation, argument[0].value, argument[1].value, 0)
                        : arbitrary_value(number)};
}

bool tes_follows_shift(const tes_graph *graph, int32_t root)
{
    traits *all = tes_allocate((size_t)root + 1, sizeof *all);
    for (int32_t node = 0; node <= root; node++) all[node] = traits_of(graph, node, all);
    const bool follows = sum_without_rounding(all[root].slope, -1) == 0;
    free(all);
    return follows;
}
