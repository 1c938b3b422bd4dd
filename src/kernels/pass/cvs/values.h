/* The collective variables that need no formula: shapes, standard terms and pairs. */
#ifndef TES_KERNELS_PASS_CVS_VALUES_H
#define TES_KERNELS_PASS_CVS_VALUES_H

#include "kernels/cvs.h"
#include "kernels/pass/terms.h"
#include "physics/drude.h"

typedef struct {
    tes_cv_tables tables;
    const double *params;
} tes_cv_shape_args;

/** For each node of each copy that is a shape: finds its value and its gradient. */
TES_PASS(cv_shape)
{
    const tes_cv cv = args->tables.cv[item % args->tables.cvs];
    if (!tes_cv_is_shape(&cv)) return;
    const int copy = item / args->tables.cvs;
    const tes_cv_sums *sums = &args->tables.shared;
    tes_shape_moments moments;
    moments.position = tes_cv_vector(sums, copy, cv.first_sum);
    moments.square = tes_cv_sum(sums, copy, cv.first_sum + TES_SUM_OF_SQUARES);
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        moments.product[axis] =
            tes_cv_vector(sums, copy, cv.first_sum + TES_SUMS_OF_PRODUCTS + 3 * axis);
    const double *parameter = args->params + cv.first_parameter;
    tes_shape *shape = &args->tables.result[item].shape;
    if (cv.kind == TES_CV_GYRATION)
        *shape = tes_gyration(&moments, cv.atoms);
    else if (cv.kind == TES_CV_RMSD)
        *shape = tes_rmsd(&moments, cv.atoms, parameter[TES_REFERENCE_SQUARE]);
    else
        *shape = tes_orientation(&moments, cv.atoms, parameter[TES_SHAPE_CONSTANT]);
}

typedef struct {
    tes_cv_tables tables;
    const tes_cv_term *term;
    int terms; /**< In one copy. */
    const double *params;
    unsigned outputs;
} tes_standard_cv_term_args;

TES_INLINE double tes_standard_cv_energy(const tes_view *view, int kind, const double *parameter,
                                         const tes_dvec *x, tes_dvec *f)
{
    if (kind == TES_TERM_BOND) return tes_bond(x, parameter[0], parameter[1], f);
    if (kind == TES_TERM_ANGLE) return tes_angle(x, parameter[0], parameter[1], f);
    if (kind == TES_TERM_ANISOTROPY) return tes_anisotropy(x, parameter[0], f);
    if (kind == TES_TERM_THOLE) return tes_thole(x, parameter[0], parameter[1], f);
    if (kind == TES_TERM_MAP)
        return tes_map(x, view->topology.map_node + (int)parameter[0], (int)parameter[1], f);
    const double phi = tes_dihedral(x);
    double slope;
    const double energy = kind == TES_TERM_TORSION
                              ? tes_torsion(phi, parameter[0], parameter[1], parameter[2], &slope)
                              : tes_ryckaert(phi, parameter, &slope);
    tes_dihedral_forces(x, slope, f);
    return energy;
}

/** For each standard term of each copy: adds to its CV, and to its centres' forces. */
TES_PASS(standard_cv_term)
{
    const tes_cv_term term = args->term[item % args->terms];
    const int copy = item / args->terms, size = tes_standard_size(term.kind);
    tes_dvec x[TES_TERM_ATOMS], f[TES_TERM_ATOMS];
    tes_dvec before = tes_cv_term_position(&args->tables, copy, &term, 0);
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        x[a] = f[a] = tes_vector(0.0, 0.0, 0.0);
        if (a == 0 || a >= size) continue;
        const tes_dvec position = tes_cv_term_position(&args->tables, copy, &term, a),
                       step = tes_subtract(position, before);
        int edges[3];
        x[a] = tes_add(x[a - 1], term.periodic ? tes_box_nearest(view->box, step, edges) : step);
        before = position;
    }
    const double energy =
        tes_standard_cv_energy(view, term.kind, args->params + term.first_parameter, x, f);
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        if (a >= size) continue;
        tes_add_outer(virial, f[a], x[a]);
        tes_push_cv_term_centre(&args->tables, copy, &term, a, f[a]);
    }
    tes_add_cv_term(&args->tables, copy, &term, args->outputs, energy, virial);
}

/** What a pair force adds without atoms: `constant` plus `uniform` over the volume. */
typedef struct {
    double constant, uniform;
} tes_constant_term;

typedef struct {
    tes_cv_sums sums;
    int first_sum;
    int energy_index, first_derivative_index; /**< In the accumulator. */
    const tes_constant_term *constant;        /**< By sum. NULL on ranks other than the first. */
} tes_fold_pair_cv_args;

/** For each bin of each sum of a CV of pairs: moves it there from the view's accumulator, which is
 *  the CV's own. */
TES_PASS(fold_pair_cv)
{
    const int sum = item / TES_BINS, bin = item % TES_BINS;
    const int index = sum < TES_CV_VALUE ? sum
                      : sum == TES_CV_VALUE
                          ? args->energy_index
                          : args->first_derivative_index + sum - TES_CV_DERIVATIVES;
    for (int part = 0; part <= (sum == TES_CV_VALUE); part++) { /* Direct and reciprocal. */
        double *own = view->accumulator + (index + part) * TES_BINS + bin;
        tes_add_to_cv_sum(&args->sums, 0, args->first_sum + sum, *own);
        *own = 0;
    }
    if (bin > 0 || !args->constant) return;
    const tes_constant_term term = args->constant[sum];
    tes_add_to_cv_sum(&args->sums, 0, args->first_sum + sum,
                      term.constant + term.uniform / tes_box_volume(view->box));
}

typedef struct {
    void *force; /**< The CV's own, by slot. */
    const tes_cv_result *result;
} tes_push_pair_cv_args;

/** For each slot: adds a CV's force times its weight, and clears it. Tallies the largest absolute
 *  sum. */
TES_PASS(push_pair_cv)
{
    tes_force_sum *own = (tes_force_sum *)args->force + item;
    const tes_vec force = tes_force_value(*own);
    tally[0] = fmax(tally[0], (double)own->abs_sum);
    if (own->abs_sum == 0 && force.x == 0 && force.y == 0 && force.z == 0) return;
    tes_force_clear(own);
    if (args->result->weight != 0)
        tes_push_slot(view, item, tes_scale((tes_real)args->result->weight, force));
}

#endif
