/* Nodes are entered as they are. Simplifying across steps would change how a program rounds. */
#include "model/scheme/fusion.h"

#include <stdlib.h>

static int32_t enter(tes_fusion *fusion, int operation, int32_t a, int32_t b, int32_t c)
{
    return tes_node_enter(&fusion->graph,
                          (tes_node){.operation = operation, .argument = {a, b, c}});
}

static bool are_same(tes_operand a, tes_operand b)
{
    return a.index == b.index &&
           (a.kind == b.kind || (a.kind >= TES_OPERAND_SCALAR && b.kind >= TES_OPERAND_SCALAR));
}

static tes_fused_value *find_store(const tes_fusion *fusion, tes_operand operand)
{
    for (int64_t k = 0; k < fusion->stores.count; k++)
        if (are_same(fusion->stores.at[k].operand, operand)) return &fusion->stores.at[k];
    return NULL;
}

bool tes_fusion_sets(const tes_fusion *fusion, int32_t scalar)
{
    return find_store(fusion, (tes_operand){TES_OPERAND_SCALAR, scalar}) != NULL;
}

static tes_fused_value everywhere(int32_t node)
{
    return (tes_fused_value){.node = {node, node, node}};
}

tes_fused_value tes_fusion_read(tes_fusion *fusion, tes_operand operand)
{
    const tes_fused_value *stored = find_store(fusion, operand);
    if (stored) return *stored;
    if (operand.kind >= TES_OPERAND_SCALAR)
        return everywhere(tes_input_node(&fusion->graph, TES_OWN, operand.index));
    int load = 0;
    while (load < fusion->loads.count && !are_same(fusion->loads.at[load], operand)) load++;
    if (load == fusion->loads.count) TES_APPEND(fusion->loads, operand);
    tes_fused_value value =
        everywhere(tes_input_node(&fusion->graph, TES_VARIABLES, fusion->axes * load));
    for (int axis = 1; axis < 3 && fusion->axes > 1 && operand.kind != TES_OPERAND_MASS; axis++)
        value.node[axis] = tes_input_node(&fusion->graph, TES_VARIABLES, 3 * load + axis);
    return value;
}

static int32_t product(tes_fusion *fusion, int32_t a, int32_t b)
{
    return enter(fusion, TES_OP_MULTIPLY, a, b, 0);
}

static int32_t vector_function(tes_fusion *fusion, int function, const tes_fused_value *argument,
                               int axis)
{
    const int32_t *a = argument[0].node, *b = argument[1].node;
    const int next = (axis + 1) % 3, last = (axis + 2) % 3;
    if (function == TES_VECTOR) return argument[axis].node[axis];
    if (function >= TES_X_OF) return a[function - TES_X_OF];
    if (function == TES_CROSS)
        return enter(fusion, TES_OP_ADD, product(fusion, a[next], b[last]),
                     product(fusion, tes_constant_node(&fusion->graph, -1),
                             product(fusion, a[last], b[next])),
                     0);
    int32_t sum = product(fusion, a[0], b[0]);
    for (int k = 1; k < 3; k++)
        sum = enter(fusion, TES_OP_ADD, sum, product(fusion, a[k], b[k]), 0);
    return sum;
}

static tes_fused_value apply(tes_fusion *fusion, tes_node node, const tes_fused_value *values)
{
    const int arguments = tes_argument_count(node.operation);
    const int function =
        node.operation == TES_OP_TABLE ? node.source - fusion->first_pseudo_table : -1;
    tes_fused_value argument[3] = {0}, result = {0};
    for (int k = 0; k < arguments; k++) argument[k] = values[node.argument[k]];
    for (int axis = 0; axis < fusion->axes; axis++) {
        for (int k = 0; k < arguments; k++) node.argument[k] = argument[k].node[axis];
        result.node[axis] = function >= 0 ? vector_function(fusion, function, argument, axis)
                                          : tes_node_enter(&fusion->graph, node);
    }
    return result;
}

static tes_operand operand_for(tes_node input, int draw, int force)
{
    if (input.source == TES_OWN) return (tes_operand){TES_OPERAND_SCALAR, input.index};
    tes_operand operand = tes_operand_of(input.index);
    if (operand.kind == TES_OPERAND_FORCE) operand.index = force;
    if (operand.kind == TES_OPERAND_GAUSSIAN || operand.kind == TES_OPERAND_UNIFORM)
        operand.index = draw;
    return operand;
}

tes_fused_value tes_fusion_evaluate(tes_fusion *fusion, const tes_parsed_step *step, int draw,
                                    int force)
{
    tes_fused_value *values = tes_allocate((size_t)tes_graph_size(&step->graph), sizeof *values);
    for (int32_t n = 0; n < tes_graph_size(&step->graph); n++) {
        const tes_node node = tes_node_at(&step->graph, n);
        values[n] = node.operation == TES_OP_INPUT
                        ? tes_fusion_read(fusion, operand_for(node, draw, force))
                        : apply(fusion, node, values);
    }
    const tes_fused_value result = values[step->root];
    free(values);
    return result;
}

void tes_fusion_assign(tes_fusion *fusion, tes_operand target, tes_fused_value value, int guard)
{
    if (guard >= 0) {
        const tes_fused_value before = tes_fusion_read(fusion, target),
                              holds =
                                  tes_fusion_read(fusion, (tes_operand){TES_OPERAND_SCALAR, guard});
        for (int axis = 0; axis < fusion->axes; axis++)
            value.node[axis] =
                enter(fusion, TES_OP_SELECT, holds.node[0], value.node[axis], before.node[axis]);
    }
    value.operand = target;
    tes_fused_value *stored = find_store(fusion, target);
    if (stored)
        *stored = value;
    else
        TES_APPEND(fusion->stores, value);
}

void tes_fusion_finish(tes_fusion *fusion, tes_schemes *schemes)
{
    tes_scheme_stage stage = {.kind = TES_FORMULA_STAGE,
                              .first_load = (int32_t)schemes->operand.count,
                              .loads = (int32_t)fusion->loads.count,
                              .stores = (int32_t)fusion->stores.count};
    stage.first_store = stage.first_load + stage.loads;
    TES_ARRAY(int32_t) roots = {0};
    TES_APPEND(roots, tes_constant_node(&fusion->graph, 1));
    for (int k = 0; k < stage.loads; k++) TES_APPEND(schemes->operand, fusion->loads.at[k]);
    for (int k = 0; k < stage.stores; k++) {
        TES_APPEND(schemes->operand, fusion->stores.at[k].operand);
        for (int axis = 0; axis < fusion->axes; axis++)
            TES_APPEND(roots, fusion->stores.at[k].node[axis]);
    }
    stage.program =
        tes_program_make(&fusion->graph, roots.at, (int)roots.count, false, &schemes->code);
    schemes->longest = tes_max(tes_max(schemes->longest, stage.program.steps),
                               tes_max(3 * stage.loads, (int)roots.count));
    TES_APPEND(schemes->stage, stage);
    free(roots.at);
    free(fusion->loads.at);
    free(fusion->stores.at);
    tes_graph_free(&fusion->graph);
    *fusion = (tes_fusion){.axes = fusion->axes, .first_pseudo_table = fusion->first_pseudo_table};
}
