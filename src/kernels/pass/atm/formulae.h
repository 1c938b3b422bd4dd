/* The passes of an ATMForce that evaluate term formulae (see kernels/pass/formulae.h). */
#ifndef TES_KERNELS_PASS_ATM_FORMULAE_H
#define TES_KERNELS_PASS_ATM_FORMULAE_H

#include "kernels/pass/atm/terms.h"
#include "kernels/pass/formulae.h"

typedef tes_formula_args tes_custom_atm_term_args, tes_atm_weights_args;

/** For each state and custom term: adds its energy or its forces. */
TES_PASS(custom_atm_term)
{
    const tes_atm_round *round = &args->atm;
    const tes_atm_term *term = tes_atm_term_of(round, item);
    if (!term) return;
    const int state = item / round->terms, places = args->descriptor[term->descriptor].places;
    tes_evaluation e;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) tes_set_variables(&e, 3 * axis, args->box->edge[axis]);
    TES_UNROLL
    for (int a = 0; a < TES_PLACES; a++)
        if (a < places)
            tes_set_variables(
                &e, TES_FIRST_COORDINATE + 3 * a,
                tes_atm_centre_position(&round->tables, state, term->first_centre + a));
    tes_evaluate_descriptor(args, term->descriptor, term->first_parameter, &e);
    tes_add_atm_term(view, round, item, e.energy, e.virial);
    TES_UNROLL
    for (int a = 0; a < TES_PLACES; a++)
        if (a < places && round->pushes)
            tes_push_atm_centre(view, &round->tables, state, term->first_centre + a,
                                tes_force_at(&e, a));
}

/* As in OpenMM: the least weight that counts, and what stands for an energy that is not finite. */
#define TES_LEAST_ATM_WEIGHT 1.17549435082228751e-38
#define TES_MOST_ATM_ENERGY 3.40282346638528860e38

/** Once: evaluates the ATMForce's expression, and finds the weights. A state without a finite
 *  energy does harm only if it has weight. */
TES_PASS(atm_weights)
{
    const tes_atm_tables *tables = &args->atm.tables;
    double sum[TES_ATM_ROWS] = {0, 0, 0};
    TES_UNROLL
    for (int k = 0; k < TES_ATM_ROWS * TES_ATM_BINS; k++)
        sum[k / TES_ATM_BINS] += tables->energy[k];
    tes_evaluation e;
    TES_UNROLL
    for (int state = 0; state < TES_ATM_STATES; state++)
        tables->result->energy[state] = e.variable[TES_FIRST_COORDINATE + state] =
            sum[TES_ATM_COMMON] + (isfinite(sum[state]) ? sum[state] : TES_MOST_ATM_ENERGY);
    tes_evaluate_descriptor(args, args->atm_descriptor, 0, &e);
    TES_UNROLL
    for (int state = 0; state < TES_ATM_STATES; state++) {
        const bool counts = !(fabs(e.force[state]) <= TES_LEAST_ATM_WEIGHT);
        if (counts && !isfinite(sum[state])) e.energy = e.force[state] = NAN;
        tables->result->weight[state] = counts ? -e.force[state] : 0;
    }
    if (!(args->outputs & TES_ENERGIES)) return;
    const int own = tes_energy_index(args->descriptor[args->atm_descriptor].force, false);
    /* The usual expression overflows in the other direction's states, and limbs would make that a
     * NaN. */
    if (isinf(e.energy))
        tes_atomic_add(&view->accumulator[own * TES_BINS], e.energy);
    else
        tes_add_to_sum(view, own, item, e.energy);
    TES_UNROLL
    for (int k = 0; k < TES_DERIVATIVES; k++)
        if (k < args->derivatives)
            tes_add_to_sum(view, args->first_derivative_index + k, item, e.derivative[k]);
}

#endif
