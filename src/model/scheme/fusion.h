/* Joins the assignments of a CustomIntegrator's neighbouring steps into one formula. Local. */
#ifndef TES_MODEL_SCHEME_FUSION_H
#define TES_MODEL_SCHEME_FUSION_H

#include "model/scheme/parse.h"

typedef struct {
    tes_operand operand;
    int32_t node[3];
} tes_fused_value;

/** A formula while it grows. Zero all but its first two members. */
typedef struct {
    int axes; /**< 3 for a per-DOF formula, and 1 for a global one. */
    int first_pseudo_table;
    tes_graph graph;
    TES_ARRAY(tes_operand) loads;
    TES_ARRAY(tes_fused_value) stores;
} tes_fusion;

/** An operand's value after the assignments so far. */
tes_fused_value tes_fusion_read(tes_fusion *fusion, tes_operand operand);

/** The value of a step's expression. Its random numbers have the index `draw`, and its force the
 *  index `force`. */
tes_fused_value tes_fusion_evaluate(tes_fusion *fusion, const tes_parsed_step *step, int draw,
                                    int force);

/** Assigns a value, but only where the scalar `guard` is not 0, unless that is -1. */
void tes_fusion_assign(tes_fusion *fusion, tes_operand target, tes_fused_value value, int guard);

/** Whether it assigns to this scalar. */
bool tes_fusion_sets(const tes_fusion *fusion, int32_t scalar);

/** Appends the formula to the schemes as a stage, and starts an empty one. */
void tes_fusion_finish(tes_fusion *fusion, tes_schemes *schemes);

#endif
