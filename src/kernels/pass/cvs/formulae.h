/* The passes of the collective variables that evaluate formulae (see kernels/pass/formulae.h). */
#ifndef TES_KERNELS_PASS_CVS_FORMULAE_H
#define TES_KERNELS_PASS_CVS_FORMULAE_H

#include "kernels/pass/formulae.h"

typedef tes_formula_args tes_custom_cv_term_args, tes_cv_tree_args;

TES_INLINE void tes_add_cv_derivatives(const tes_formula_args *args, int copy, int cv,
                                       const tes_evaluation *e)
{
    if (!(args->outputs & TES_ENERGIES)) return;
    const int first = args->cv_tables.cv[cv].first_sum + TES_CV_DERIVATIVES;
    TES_UNROLL
    for (int k = 0; k < TES_DERIVATIVES; k++)
        if (k < args->derivatives)
            tes_add_to_cv_sum(&args->cv_tables.own, copy, first + k, e->derivative[k]);
}

/** For each custom term of each copy: adds to its CV, and to its centres' forces. */
TES_PASS(custom_cv_term)
{
    const tes_cv_tables *tables = &args->cv_tables;
    const tes_cv_term term = args->cv_term[item % args->cv_items];
    const int copy = item / args->cv_items, places = args->descriptor[term.descriptor].places;
    tes_evaluation e;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) tes_set_variables(&e, 3 * axis, args->box->edge[axis]);
    TES_UNROLL
    for (int a = 0; a < TES_PLACES; a++)
        if (a < places)
            tes_set_variables(&e, TES_FIRST_COORDINATE + 3 * a,
                              tes_cv_term_position(tables, copy, &term, a));
    tes_evaluate_descriptor(args, term.descriptor, term.first_parameter, &e);
    tes_add_cv_term(tables, copy, &term, args->outputs, e.energy, e.virial);
    tes_add_cv_derivatives(args, copy, term.cv, &e);
    TES_UNROLL
    for (int a = 0; a < TES_PLACES; a++)
        if (a < places) tes_push_cv_term_centre(tables, copy, &term, a, tes_force_at(&e, a));
}

/** Evaluates a CustomCVForce, and leaves its derivative by each of its CVs as that one's weight. */
TES_INLINE void tes_combine_cvs(const tes_formula_args *args, int copy, int node)
{
    const tes_cv *cv = args->cv_tables.cv;
    tes_cv_result *result = tes_cv_results(&args->cv_tables, copy);
    const int end = cv[node].end;
    tes_evaluation e;
    TES_UNROLL
    for (int k = 0, child = node + 1; k < 3 * TES_PLACES; k++) {
        if (child == end) break;
        e.variable[TES_FIRST_COORDINATE + k] = result[child].shape.value;
        child = cv[child].end;
    }
    tes_evaluate_descriptor(args, cv[node].descriptor, 0, &e);
    result[node].shape.value = e.energy;
    tes_add_cv_derivatives(args, copy, node, &e);
    TES_UNROLL
    for (int k = 0, child = node + 1; k < 3 * TES_PLACES; k++) {
        if (child == end) break;
        result[child].weight = -e.force[k];
        child = cv[child].end;
    }
}

TES_INLINE const tes_cv_sums *tes_sums_of_cv(const tes_cv_tables *tables, const tes_cv *cv)
{
    return cv->kind == TES_CV_OF_PAIRS ? &tables->shared : &tables->own;
}

/** Adds a node's virial and derivatives to the accumulator. A shape's atoms add its virial. */
TES_INLINE void tes_add_cv_outputs(const tes_view *view, const tes_formula_args *args, int copy,
                                   const tes_cv *cv, double weight, int item)
{
    if (tes_cv_is_shape(cv) || weight == 0) return;
    const tes_cv_sums *sums = tes_sums_of_cv(&args->cv_tables, cv);
    for (int k = 0; k < TES_CV_VALUE && args->outputs & TES_VIRIALS; k++)
        tes_add_to_sum(view, k, item, weight * tes_cv_sum(sums, copy, cv->first_sum + k));
    for (int k = 0; k < args->derivatives && args->outputs & TES_ENERGIES && cv->derives; k++)
        tes_add_to_sum(view, args->first_derivative_index + k, item,
                       weight * tes_cv_sum(sums, copy, cv->first_sum + TES_CV_DERIVATIVES + k));
}

/** For each tree of each copy: finds the values from the leaves up, and then the weights. */
TES_PASS(cv_tree)
{
    const tes_cv_tables *tables = &args->cv_tables;
    const int copy = item / args->cv_items, root = args->cv_root[item % args->cv_items];
    const tes_cv *cv = tables->cv;
    tes_cv_result *result = tes_cv_results(tables, copy);
    for (int k = cv[root].end - 1; k >= root; k--) {
        if (cv[k].kind == TES_CV_OF_CVS)
            tes_combine_cvs(args, copy, k);
        else if (!tes_cv_is_shape(&cv[k]))
            result[k].shape.value =
                tes_cv_sum(tes_sums_of_cv(tables, &cv[k]), copy, cv[k].first_sum + TES_CV_VALUE);
    }
    const bool counts = !tes_skips_force(view, cv[root].force);
    result[root].weight = counts;
    for (int k = root + 1; k < cv[root].end; k++) {
        const double above = result[cv[k].parent].weight;
        result[k].weight = above == 0 ? 0 : above * result[k].weight;
    }
    if (!counts || !args->outputs) return;
    if (args->outputs & TES_ENERGIES)
        tes_add_to_sum(view, tes_energy_index(cv[root].force, false), item,
                       args->output_weight * result[root].shape.value);
    for (int k = root; k < cv[root].end; k++)
        tes_add_cv_outputs(view, args, copy, &cv[k], args->output_weight * result[k].weight, item);
}

#endif
